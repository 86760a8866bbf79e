settings:
  # `*` stands for one label of a host name.
  allowed_hosts: [example.com, "*.example.com"]
  token_pattern: '\btok_[A-Za-z0-9]{16,}\b'
  secret_file_pattern: '(^|[\s/])\.env\b'

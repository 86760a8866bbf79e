package scenarios

import rego.v1

target := input.policy_target.value

replaced(text) := {"decision": "transform", "reason": "changed", "transform": {"path": "$policy_target", "value": text}}

before_call := replaced(replace(target, "original", "rewritten")) if {
	target in {"touch original", "mcp-original"}
} else := {"decision": "allow"}

after_call := {"decision": "deny", "reason": "classified", "message": "Not for the model."} if {
	contains(target, "CLASSIFIED")
} else := replaced(regex.replace(target, `tok_[0-9a-f]+`, "[token]")) if {
	contains(target, "tok_")
} else := {"decision": "allow"}

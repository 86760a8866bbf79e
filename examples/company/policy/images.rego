package company

# What rules.toml cannot say: an image may be pushed to the company's registry, and to no other.
deny contains {"id": "foreign-registry", "reason": "Push images only to registry.example.com."} if {
	some command in input.commands
	command.argv[0] in {"docker", "podman"}
	command.argv[1] == "push"
	image := command.argv[count(command.argv) - 1]
	not startswith(image, "registry.example.com/")
}

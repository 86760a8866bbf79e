# One of each kind of verdict. Patterns keep it short; they are no match for a shell's quoting.
package team

import data.settings
import rego.v1

target := input.policy_target.value

# A fetch tool names its URL. For a command, the egress annotator finds the first one.
destination := input.snapshot.tool_call.args.url if {
	is_string(input.snapshot.tool_call.args.url)
} else := input.annotations.egress.destination

allowed_destination if {
	host := regex.find_all_string_submatch_n(`^https://([\w.-]+)(?:[/?#]|$)`, destination, 1)[0][1]
	some pattern in settings.allowed_hosts
	glob.match(pattern, ["."], host)
}

redacted := {
	"decision": "transform",
	"reason": "token_redacted",
	"transform": {"path": "$policy_target", "value": regex.replace(target, settings.token_pattern, "[token]")},
} if {
	regex.match(settings.token_pattern, target)
}

# The Guardian keeps a verdict's labels, and gives them to the session's next step.
labels := {"result_labels": ["secret"]} if {
	regex.match(settings.secret_file_pattern, target)
} else := {}

before_call := object.union(ruling, labels)

ruling := {"decision": "deny", "reason": "drop_database", "message": "Write a migration instead."} if {
	regex.match(`(?i)\bdrop\s+database\b`, target)
} else := {"decision": "deny", "reason": "host_not_allowed", "message": "That host is not on the team's list."} if {
	destination
	not allowed_destination
} else := {"decision": "deny", "reason": "send_after_secret", "message": "This session has read a secret."} if {
	destination
	"secret" in array.concat(input.snapshot.input.ifc.source_labels, object.get(labels, "result_labels", []))
} else := {"decision": "escalate", "reason": "push", "message": "A push needs a second look."} if {
	regex.match(`\bgit\s+push\b`, target)
} else := redacted if {
	redacted
} else := {"decision": "warn", "reason": "new_dependency"} if {
	regex.match(`\b(npm|pip|cargo)\s+(install|add)\s+\w`, target)
} else := {"decision": "allow"}

default after_call := {"decision": "allow"}

after_call := object.union(redacted, {"result_labels": ["secret"]})

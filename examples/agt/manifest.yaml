# acs guardian serve --key dev=hmac.key --manifest examples/agt/manifest.yaml
agent_control_specification_version: "0.3.1-beta"

policies:
  team:
    type: rego
    bundle: policy

annotators:
  egress:
    type: classifier

intervention_points:
  pre_tool_call:
    policy_target: "$.tool_call.args.acs_policy_target"
    policy_target_kind: tool_args
    annotations:
      egress:
        from: "$.tool_call.raw_command"
    policy:
      id: team
      query: data.team.before_call
  post_tool_call:
    policy_target: "$.tool_result.outputs[0].value"
    policy_target_kind: tool_result
    policy:
      id: team
      query: data.team.after_call

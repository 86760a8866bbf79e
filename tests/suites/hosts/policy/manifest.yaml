agent_control_specification_version: "0.3.1-beta"

policies:
  scenarios:
    type: rego
    bundle: bundle

intervention_points:
  pre_tool_call:
    policy_target: "$.tool_call.args.acs_policy_target"
    policy_target_kind: tool_args
    policy:
      id: scenarios
      query: data.scenarios.before_call
  post_tool_call:
    policy_target: "$.tool_result.outputs[0].value"
    policy_target_kind: tool_result
    policy:
      id: scenarios
      query: data.scenarios.after_call

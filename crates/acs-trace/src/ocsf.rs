//! Receipts as OCSF events, by the standard's OCSF mapping.

use acs_core::receipt::{Alert, Kind};
use acs_core::wire::Provenance;
use acs_core::{Decision, Method, Posture, Receipt};
use serde_json::{Value, json};

use crate::events::posture_name;

const OCSF_VERSION: &str = "1.9.0";
const OTHER: u32 = 99;
const INFORMATIONAL: u32 = 1;
const HIGH: u32 = 4;

/// An event class: its number and name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Class(u32, &'static str);

const MODULE: Class = Class(1005, "Module Activity");
const PROCESS: Class = Class(1007, "Process Activity");
const FINDING: Class = Class(2004, "Detection Finding");
const AUTHENTICATION: Class = Class(3002, "Authentication");
const INVENTORY: Class = Class(5001, "Device Inventory Info");
const LIFECYCLE: Class = Class(6002, "Application Lifecycle");
const DATASTORE: Class = Class(6005, "Datastore Activity");

/// The events of one receipt.
///
/// A step gives its activity, then its decision, then any alerts. The mapping knows no other kind of receipt, yet a
/// SIEM needs them: a gap in enforcement gives a finding, and the rest a lifecycle event.
pub fn events(receipt: &Receipt) -> Vec<Value> {
    let events = match receipt.kind {
        Kind::Step => {
            let decided = receipt.decision.map(|it| decision(receipt, it));
            let alerts = receipt.alerts().map(|it| alert(receipt, it));
            activity(receipt).into_iter().chain(decided).chain(alerts).collect()
        }
        Kind::UngatedWindow | Kind::PolicyProblem | Kind::StoreProblem => vec![gap(receipt)],
        Kind::Approval | Kind::Resolution | Kind::Pause | Kind::Undo | Kind::Change | Kind::Pruning => {
            vec![base(receipt, LIFECYCLE, (OTHER, receipt.kind.as_str()))]
        }
    };
    events.into_iter().map(with_profiles).map(without_nulls).collect()
}

/// Names the profiles whose attributes the event uses. A strict validator refuses those of any other.
fn with_profiles(mut event: Value) -> Value {
    // Every event has an `actor`, which some classes get only from the host profile.
    let mut profiles = vec!["host"];
    if !event["action_id"].is_null() {
        profiles.push("security_control");
    }
    event["metadata"]["profiles"] = json!(profiles);
    event
}

fn activity(receipt: &Receipt) -> Option<Value> {
    use Method::*;
    let method = receipt.step()?;
    let other = (OTHER, receipt.method.as_deref()?);
    let (class, activity) = match method {
        SessionStart | SubagentStart => (AUTHENTICATION, (1, "Logon")),
        SessionEnd | SubagentStop => (AUTHENTICATION, (2, "Logoff")),
        UserMessage | AgentResponse | AgentTrigger | TurnStart | TurnEnd | Mcp => (LIFECYCLE, other),
        ToolCallRequest => (PROCESS, (1, "Launch")),
        ToolCallResult => (PROCESS, (2, "Terminate")),
        KnowledgeRetrieval | MemoryContextRetrieval => (DATASTORE, (1, "Read")),
        MemoryStore => (DATASTORE, (5, "Write")),
        PreCompact | PostCompact => (DATASTORE, other),
        SkillRegister | AgbomSnapshot | AgbomChanged => (INVENTORY, (2, "Collect")),
        SkillLoad => (MODULE, (1, "Load")),
        SkillUnload => (MODULE, (2, "Unload")),
        Hello | Ping => return None,
    };
    Some(base(receipt, class, activity))
}

fn decision(receipt: &Receipt, decision: Decision) -> Value {
    let word = decision.as_str();
    let (action, disposition, severity, is_alert) = match decision {
        Decision::Allow => ((1, "Allowed"), (1, "Allowed"), INFORMATIONAL, false),
        Decision::Deny => ((2, "Denied"), (2, "Blocked"), HIGH, true),
        Decision::Modify => ((4, "Modified"), (OTHER, word), 2, false),
        Decision::Ask | Decision::Defer => ((OTHER, word), (OTHER, word), 3, true),
    };
    let mut event = if decision == Decision::Allow && receipt.late.is_none() {
        base(receipt, LIFECYCLE, (OTHER, word))
    } else {
        let subject = receipt.rule.as_ref().or(receipt.method.as_ref());
        finding(receipt, &format!("{word}: {}", subject.map_or("", |it| it)))
    };
    let reference = receipt.policy_reference();
    let authorizations = reference.as_ref().map(|it| {
        let policy = json!({"uid": it.policy_id, "version": it.policy_version, "name": it.policy_name});
        json!([{"decision": word, "policy": policy}])
    });
    let members = json!({
        "action_id": action.0,
        "action": action.1,
        "disposition_id": disposition.0,
        "disposition": disposition.1,
        "severity_id": severity,
        "is_alert": is_alert,
        "authorizations": authorizations,
        "message": receipt.reason,
        "unmapped": {"acs": {
            "decision": word,
            "reasoning": receipt.reason,
            "reason_codes": receipt.reason_codes,
            "policy_references": reference.map(|it| vec![it]),
            "chain_hash": receipt.entry_hash,
            "metadata": {"evaluator": "deterministic"},
        }},
    });
    merge(&mut event, members);
    if receipt.alerts().any(|it| it != Alert::RanAfterDeny) {
        // The result was neither blocked nor modified, whatever was decided.
        merge(
            &mut event,
            json!({"action_id": 1, "action": "Allowed", "disposition_id": 15, "disposition": "Detected"}),
        );
    }
    if let Some(late) = &receipt.late {
        let posture = posture_name(late.posture);
        let ran_anyway = late.posture == Posture::Proceed && decision != Decision::Allow;
        event["is_alert"] = (is_alert || ran_anyway).into();
        event["finding_info"]["types"] = json!([format!("late_decision_{posture}")]);
        event["unmapped"]["acs"]["failure"] = json!(late);
        event["unmapped"]["acs"]["failure"]["posture"] = posture.into();
    }
    event
}

/// A decision that did not take effect, as when a denied call ran.
fn alert(receipt: &Receipt, alert: Alert) -> Value {
    let mut event = finding(receipt, alert.as_str());
    // The step's decision may be a finding too, and each needs an id of its own.
    let uid = format!("{}:{}:{}:{alert}", receipt.session_id, receipt.seq, FINDING.0);
    let members = json!({
        "action_id": 1,
        "action": "Allowed",
        "disposition_id": 15,
        "disposition": "Detected",
        "severity_id": HIGH,
        "is_alert": true,
        "message": alert.explain(),
        "finding_info": {"uid": uid, "types": [alert], "desc": alert.explain()},
        "metadata": {"uid": uid},
    });
    merge(&mut event, members);
    event
}

fn gap(receipt: &Receipt) -> Value {
    let mut event = finding(receipt, receipt.kind.as_str());
    let members = json!({
        "action_id": 0,
        "action": "Unknown",
        "disposition_id": 0,
        "disposition": "Unknown",
        "severity_id": HIGH,
        "is_alert": true,
        "finding_info": {"types": [receipt.kind]},
        "unmapped": {"acs": {"window": receipt.window}},
    });
    merge(&mut event, members);
    event
}

fn finding(receipt: &Receipt, title: &str) -> Value {
    let mut event = base(receipt, FINDING, (1, "Create"));
    let uid = &event["metadata"]["uid"];
    event["finding_info"] = json!({"uid": uid, "title": title, "desc": receipt.reason});
    event["evidences"] = json!([{
        "ai_agent": receipt.agent_id.as_ref().map(|id| json!({"uid": id})),
        "actor": event["actor"],
        "api": receipt.tool.as_ref().map(|tool| json!({"operation": tool})),
    }]);
    event
}

/// What every event has.
fn base(receipt: &Receipt, class: Class, (activity_id, activity): (u32, &str)) -> Value {
    let Receipt { session_id: stored_id, seq, .. } = receipt;
    // Spans and the client know a session by its UUID, without the store's `+unsigned` or `@DEVICE`.
    let session_id = stored_id.split(['+', '@']).next().unwrap_or(stored_id);
    // An operator's act or a gap answers no request.
    let request_id = (receipt.request_id.clone()).unwrap_or_else(|| format!("receipt-{seq}"));
    let groups =
        receipt.groups.as_ref().map(|names| names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>());
    let user = receipt.principal.as_ref().map(|id| json!({"uid": id, "groups": groups}));
    let mut event = json!({
        "category_uid": class.0 / 1000,
        "class_uid": class.0,
        "class_name": class.1,
        "activity_id": activity_id,
        "activity_name": activity,
        "type_uid": class.0 * 100 + activity_id,
        "severity_id": INFORMATIONAL,
        "time": receipt.at.millis(),
        "message": receipt.summary,
        "actor": {"session": {"uid": session_id}, "user": user},
        "device": receipt.device.as_ref().map(|id| json!({"type_id": 0, "uid": id})),
        "enrichments": receipt.provenance.as_ref().map(|all| all.iter().flat_map(enrichments).collect::<Vec<_>>()),
        "metadata": {
            "version": OCSF_VERSION,
            "product": {"name": "acs-guardian", "version": env!("CARGO_PKG_VERSION")},
            "uid": format!("{stored_id}:{seq}:{}:{activity}", class.0),
            "correlation_uid": format!("{session_id}:{request_id}"),
        },
        "unmapped": {"acs": {
            "session_id": session_id,
            "request_id": request_id,
            "request_id_ref": receipt.request_id_ref,
            "method": receipt.method,
            "approval": receipt.approval,
            "approver": receipt.approver,
            "effect": receipt.effect,
            "outcome": receipt.outcome,
            "would_be": receipt.would_be,
            "unverified": receipt.unverified,
            "version": receipt.version,
            "uploaded": receipt.uploaded,
        }},
    });
    merge(&mut event, subject(receipt, class, &request_id));
    event
}

fn enrichments(provenance: &Provenance) -> impl Iterator<Item = Value> {
    let origin = ("acs_provenance_origin", provenance.origin.as_str());
    let source = provenance.source_id.as_deref().map(|id| ("acs_provenance_source_id", id));
    let data = json!({"provenance_id": provenance.provenance_id});
    [origin].into_iter().chain(source).map(move |(name, value)| json!({"name": name, "value": value, "data": data}))
}

/// The objects that OCSF requires of a class, as far as a receipt can fill them.
fn subject(receipt: &Receipt, class: Class, request_id: &str) -> Value {
    let agent = receipt.agent_id.as_deref().unwrap_or("unknown");
    // Two people's agents can have one id, so a client that names no machine is known by both.
    let unnamed = || format!("{}/{agent}", receipt.principal.as_deref().unwrap_or_default());
    let device = json!({"type_id": 0, "uid": receipt.device.clone().unwrap_or_else(unnamed)});
    match class {
        PROCESS => {
            let call = receipt.request_id_ref.as_deref().unwrap_or(request_id);
            json!({"device": device, "process": {"uid": call, "name": receipt.tool}})
        }
        MODULE => json!({"device": device, "module": {"load_type_id": 0}}),
        INVENTORY => json!({"device": device}),
        AUTHENTICATION => json!({
            "user": {"uid": receipt.principal.as_deref().unwrap_or(agent)},
            "service": {"name": "acs-guardian"},
        }),
        LIFECYCLE => json!({"app": {"name": agent}}),
        DATASTORE => json!({"src_endpoint": {"uid": agent}, "database": {"type_id": 0, "uid": agent}}),
        _ => json!({}),
    }
}

/// Adds `members` to `event`, object by object. A null leaves what is there.
fn merge(event: &mut Value, members: Value) {
    match members {
        Value::Null => {}
        Value::Object(members) => {
            for (name, member) in members {
                merge(&mut event[name], member);
            }
        }
        other => *event = other,
    }
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(members) => (members.into_iter())
            .filter(|(_, member)| !member.is_null())
            .map(|(name, member)| (name, without_nulls(member)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unsigned_session_joins_by_the_id_that_its_client_sent() {
        let receipt = json!({
            "format": 1, "kind": "step", "session_id": "s+unsigned", "seq": 1, "at": "2026-12-01T10:00:00Z",
            "method": "steps/toolCallRequest", "request_id": "r", "decision": "deny",
        });
        let finding = events(&serde_json::from_value(receipt).unwrap()).remove(1);
        assert_eq!(finding["metadata"]["correlation_uid"], "s:r");
        assert_eq!(finding["unmapped"]["acs"]["session_id"], "s");
        assert_eq!(finding["evidences"][0]["actor"]["session"]["uid"], "s");
        assert_eq!(finding["metadata"]["uid"], "s+unsigned:1:2004:Create");
    }
}

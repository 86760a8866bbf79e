//! A notice in the store, and its body.

use std::time::Duration;

use acs_core::Timestamp;
use acs_core::text::{printable, shorten};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::approval::Approval;
use crate::store::Document;

/// A notice is tried for as long as its approval lasts, and at least this long.
const LEAST_LIFETIME: Duration = Duration::from_secs(600);
const MAX_REASON_CHARS: usize = 500;

/// One that has not been delivered yet, by its approval's id. All its text has been masked.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Notice {
    opened: Timestamp,
    data: Data,
    pub(super) attempts: u32,
    /// No replica tries before this. The one that tries moves it on first, which keeps the others away.
    pub(super) due: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
struct Data {
    id: String,
    tool: String,
    summary: String,
    principal: String,
    device: Option<String>,
    project: String,
    environment: String,
    rules: Vec<String>,
    reason: String,
    expires: Timestamp,
}

impl Document for Notice {
    const KIND: &'static str = "notice";
}

impl Notice {
    pub(crate) fn of(approval: &Approval) -> Self {
        let mut rules: Vec<String> = approval.findings.iter().map(|finding| finding.rule.clone()).collect();
        rules.dedup();
        let data = Data {
            id: approval.id.clone(),
            tool: approval.tool.clone(),
            summary: approval.summary.clone(),
            principal: crate::masked::line(&approval.principal),
            device: approval.device.clone(),
            project: crate::masked::line(&approval.project),
            environment: approval.environment.clone(),
            rules,
            reason: shorten(&approval.reason, MAX_REASON_CHARS).into_owned(),
            expires: approval.expires,
        };
        Self { opened: approval.opened, data, attempts: 0, due: Timestamp::default() }
    }

    pub(super) fn is_outdated_at(&self, now: Timestamp) -> bool {
        now >= self.data.expires.max(self.opened + LEAST_LIFETIME)
    }

    /// An event of Standard Webhooks. Slack shows its `text`, and ignores the rest.
    pub(super) fn body(&self, console: Option<&str>) -> Value {
        let Data { id, tool, summary, principal, .. } = &self.data;
        let link = console.map(|console| format!("{console}/approvals/{id}"));
        let how = link.clone().unwrap_or_else(|| format!("Answer with `acs approve {id}`."));
        let who = as_slack_code(principal);
        let call = as_slack_code(&format!("{tool}: {summary}"));
        let mut data = acs_core::json::to_value(&self.data);
        data["link"] = json!(link);
        json!({
            "type": "approval.opened",
            "timestamp": self.opened,
            "text": format!("An agent of `{who}` waits for the approval {id}:\n```{call}```\n{how}"),
            "unfurl_links": false,
            "data": data,
        })
    }
}

/// Text that stays text between backticks. Unescaped, `<!channel>` would call everyone and `<URL|label>` would be a link.
fn as_slack_code(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('`', "\u{2CB}")
}

//! A call that an enrolled device cannot let through by itself. It takes the word of the company's Guardian.

use acs_policy::{Ruling, Verdict};

use super::approvals::granted;
use super::step_tx::StepTx;
use crate::fleet::device::CompanyAnswer;
use crate::masked;

impl StepTx<'_, '_> {
    pub(super) fn apply_company_answer(&mut self, verdict: Verdict, answer: CompanyAnswer) -> Verdict {
        let CompanyAnswer { is_allowed, reason, reason_codes, settled } = answer;
        self.receipt.forwarded = settled.request_id;
        self.receipt.approval = settled.approval;
        self.receipt.approver = settled.approver;
        self.receipt.effect = settled.effect;
        self.receipt.outcome = settled.outcome;
        if is_allowed {
            return granted(verdict);
        }
        reason_codes.iter().for_each(|code| self.add_code(masked::line(code)));
        if let Some(id) = &self.receipt.approval {
            self.result.policy_data.get_or_insert_default().insert("approval_id".to_owned(), id.as_str().into());
        }
        // The company's own words name the rule.
        let rule = verdict.rule.as_ref().filter(|_| self.receipt.forwarded.is_none());
        let reason = rule.map(|rule| format!("acs rule {}: ", rule.rule_id)).unwrap_or_default() + &reason;
        Verdict { ruling: Ruling::Deny, reason, set_aside: None, ..verdict }
    }
}

//! The three routes under `/fleet/`: who may use them, and the signature on each reply.

use acs_trace::log;
use hyper::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::refusal::Refusal;
use crate::fleet::credential::{Credential, KEY_ID_HEADER, NONCE_HEADER, SIGNATURE_HEADER};
use crate::fleet::messages::{Enrol, Fetch, Message, Upload};
use crate::guardian::Guardian;
use crate::masked;

/// An answer to a device.
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) body: Vec<u8>,
    /// The header that proves it to be ours.
    pub(crate) signature: Option<(&'static str, String)>,
}

impl Guardian {
    pub(crate) async fn answer_device(&self, route: &str, headers: &HeaderMap, body: &[u8]) -> Reply {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let nonce = header(NONCE_HEADER);
        let credential = Credential::named(&self.store, header(KEY_ID_HEADER))
            .filter(|named| named.request_key(route, nonce).record_is_sealed(body, header(SIGNATURE_HEADER)));
        let _turn = self.fleet.turns.acquire().await;
        let outcome = block_in_place(|| match (route, &credential) {
            (Enrol::ROUTE, _) => serve(body, |request| self.enrol(request, headers)),
            (Fetch::ROUTE, Some(credential)) => serve(body, |request| self.fetch(credential, &request, headers)),
            (Upload::ROUTE, Some(credential)) => serve(body, |request| self.receive(credential, request)),
            (Fetch::ROUTE | Upload::ROUTE, None) => Err(Refusal::Unknown),
            _ => Err(Refusal::Invalid("there is no such route".into())),
        });
        let (status, body) = outcome.map_or_else(|refusal| self.refuse_device(&refusal), |body| (StatusCode::OK, body));
        let body = body.to_string().into_bytes();
        let signature = credential.map(|credential| credential.reply_key(status.as_u16(), nonce).seal_record(&body));
        Reply { status, body, signature: signature.map(|signature| (SIGNATURE_HEADER, signature)) }
    }

    fn refuse_device(&self, refusal: &Refusal) -> (StatusCode, Value) {
        match refusal {
            Refusal::Store(error) => self.store_failed(error),
            _ => log!(WARN, "device_refused", "{refusal}"),
        }
        (refusal.status(), json!({"error": {"message": refusal.to_string()}}))
    }
}

fn serve<M: Message>(body: &[u8], answer: impl FnOnce(M) -> Result<M::Reply, Refusal>) -> Result<Value, Refusal> {
    let invalid =
        |error: serde_json::Error| Refusal::Invalid(masked::line(&format!("the request is invalid: {error}")));
    Ok(acs_core::json::to_value(&answer(serde_json::from_slice(body).map_err(invalid)?)?))
}

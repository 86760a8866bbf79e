//! Puts one client's messages, and the server's, before the Guardian. It knows no transport.
//!
//! A call goes as the two tool steps, in `calls`. Any other message goes `wrapped`. The `catalog` reports the server's
//! tools. All three ask through `guardian`.

mod calls;
mod catalog;
mod guardian;
mod redaction;
mod refusal;
mod wrapped;

use std::collections::HashMap;
use std::sync::Arc;

use acs_core::mcp;
use parking_lot::Mutex;
pub(crate) use refusal::Loss;
use refusal::{Form, Stop};
use serde_json::Value;

use self::calls::{Call, Calls};
use self::catalog::Catalog;
use self::guardian::Guardian;
use self::wrapped::Exchange;
use crate::headers::MirroredArgument;
use crate::log;
use crate::message::{INVALID_REQUEST, Message};
use crate::methods::CANCELLED;
use crate::proxy::Proxy;

/// The most requests of the server that may wait for the client at once.
const MAX_SERVER_REQUESTS: usize = 256;

/// One ACS session.
pub(crate) struct Gate {
    pub(crate) proxy: Arc<Proxy>,
    guardian: Guardian,
    calls: Calls,
    catalog: Mutex<Catalog>,
    /// By their ids' keys.
    server_requests: Mutex<HashMap<String, Exchange>>,
}

/// A client's request that may go to the server.
pub(crate) struct Passed {
    pub(crate) id: Value,
    form: Form,
    step: Step,
}

enum Step {
    Call(Call),
    /// With what it asked for: a later page of a list, or a task.
    Wrapped {
        exchange: Exchange,
        has_cursor: bool,
        task_id: Option<String>,
    },
}

impl Gate {
    /// `client` is who a listening proxy has authenticated. Nothing is sent yet.
    pub(crate) fn new(proxy: &Arc<Proxy>, client: Option<&str>) -> Arc<Self> {
        Arc::new(Self {
            proxy: proxy.clone(),
            guardian: Guardian::new(proxy.clone(), client),
            calls: Calls::default(),
            catalog: Mutex::default(),
            server_requests: Mutex::default(),
        })
    }

    /// Judges a client's request, and may change it. The error is the response that it gets instead.
    pub(crate) fn request(&self, request: &mut Message) -> Result<Passed, Message> {
        let id = request.id().clone();
        let form = Form::of(request);
        match self.judge_request(request) {
            Ok(step) => Ok(Passed { id, form, step }),
            Err(stop) => Err(form.refusal(&id, &stop, "this was blocked")),
        }
    }

    /// The server's response as the client may see it.
    pub(crate) fn response(&self, passed: Passed, mut response: Message) -> Message {
        let judged = match passed.step {
            Step::Call(call) => self.calls.result(&self.guardian, call, &mut response),
            Step::Wrapped { exchange, has_cursor, task_id } => {
                self.judge_wrapped_response(&exchange, has_cursor, task_id.as_deref(), &mut response)
            }
        };
        match judged {
            Ok(()) => response,
            Err(stop) => passed.form.refusal(&passed.id, &stop.of_result(), "the server's answer was withheld"),
        }
    }

    /// Tells the Guardian of a request that gets no response, and returns what the client is told.
    pub(crate) fn lost(&self, passed: Passed, loss: &Loss) -> Option<Message> {
        if let Step::Call(call) = &passed.step {
            call.report_loss(&self.guardian, loss);
        }
        let text = self.proxy.credentials.scrub(&loss.explain()?).into_owned();
        log::say(&text);
        Some(passed.form.failure(&passed.id, &text))
    }

    /// The error is what the server is told.
    pub(crate) fn server_request(&self, mut request: Message) -> Result<Message, Message> {
        let exchange = Exchange::new(request.method());
        let judged = self.judge_wrapped(&exchange, &mut request);
        judged.map_err(|stop| Form::Error.refusal(request.id(), &stop, "this was blocked"))?;
        let mut open = self.server_requests.lock();
        if open.len() >= MAX_SERVER_REQUESTS {
            return Err(Message::error(
                request.id(),
                INVALID_REQUEST,
                "acs-mcp refused this request: too many are open",
            ));
        }
        open.insert(request.key(), exchange);
        Ok(request)
    }

    /// The server has cancelled it.
    pub(crate) fn forget_server_request(&self, key: &str) {
        self.server_requests.lock().remove(key);
    }

    /// A client's response as the server may see it. One that answers nothing is dropped.
    pub(crate) fn client_response(&self, mut response: Message) -> Option<Message> {
        let exchange = self.server_requests.lock().remove(&response.key())?;
        Some(match self.judge_wrapped(&exchange, &mut response) {
            Ok(()) => response,
            Err(stop) => Form::Error.refusal(response.id(), &stop, "the client's answer was withheld"),
        })
    }

    /// Either side's notification, unless it is stopped. A cancellation only ever stops something, so it passes even
    /// when the Guardian is away.
    pub(crate) fn notification(&self, mut message: Message) -> Option<Message> {
        match self.judge_wrapped(&Exchange::new(message.method()), &mut message) {
            Ok(()) => Some(message),
            Err(Stop::Failed(_)) if message.method() == CANCELLED => Some(wrapped::bare_cancellation(&message)),
            Err(stop) => {
                log::say(format!("{}: {}", message.method(), stop.explain("this was dropped")));
                None
            }
        }
    }

    /// A server's message without the credentials. This comes first, so that the Guardian never sees them.
    pub(crate) fn scrubbed(&self, mut message: Message) -> Message {
        if !self.proxy.credentials.is_empty() {
            let mut value = message.value().clone();
            if self.proxy.credentials.scrub_value(&mut value) {
                message.change_to(value);
            }
        }
        message
    }

    /// The arguments of a call that its tool wants in headers too.
    pub(crate) fn mirrored_arguments(&self, call: &Message) -> Vec<MirroredArgument> {
        let tool = call.params()["name"].as_str().filter(|_| call.method() == mcp::CALL);
        tool.map(|tool| self.catalog.lock().mirrored_arguments(tool)).unwrap_or_default()
    }

    /// Ends the ACS session.
    pub(crate) fn end(&self) {
        self.guardian.end();
    }

    fn judge_request(&self, request: &mut Message) -> Result<Step, Stop> {
        self.catalog.lock().note_client(request);
        if request.method() == mcp::CALL {
            self.catalog.lock().announce(&self.guardian)?;
            return self.calls.request(&self.guardian, request).map(Step::Call);
        }
        let exchange = Exchange::new(request.method());
        self.judge_wrapped(&exchange, request)?;
        let has_cursor = !request.params()["cursor"].is_null();
        let task_id = request.params()["taskId"].as_str().map(str::to_owned);
        Ok(Step::Wrapped { exchange, has_cursor, task_id })
    }

    fn judge_wrapped_response(
        &self,
        exchange: &Exchange,
        has_cursor: bool,
        task_id: Option<&str>,
        response: &mut Message,
    ) -> Result<(), Stop> {
        if let Some(call) = task_id.and_then(|id| self.calls.finished_task(id, &exchange.method, response)) {
            return call.judge_result(&self.guardian, response);
        }
        self.catalog.lock().learn(&self.guardian, &exchange.method, has_cursor, response)?;
        self.judge_wrapped(exchange, response)
    }

    fn judge_wrapped(&self, exchange: &Exchange, message: &mut Message) -> Result<(), Stop> {
        self.catalog.lock().announce(&self.guardian)?;
        exchange.judge(&self.guardian, message)
    }
}

//! The doctor's look at the local store. A signed step can work while a page that other calls need is damaged.

use std::time::Duration;

use acs_config::{Config, GuardianConfig};
use acs_core::receipt::Kind;
use acs_guardian::local_time;
use acs_guardian::operator::OperatorClient;
use acs_guardian::{IfMissing, Query, Store, StoreError, Thoroughness, local};
use acs_install::Report;

use crate::records;

const SUBJECT: &str = "Store";
/// For how long a loss is worth a warning.
const RECENT: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) fn add_to(report: &mut Report) {
    // A config that does not load is reported with the Guardian.
    let Ok(config) = Config::load(None) else { return };
    if !config.hook.url.is_empty() {
        return;
    }
    let settings = local::with_user_store(config.guardian.clone(), &config);
    match open_and_check(&settings) {
        Ok(store) => {
            report.ok(SUBJECT, format!("{store} opens, and shows no damage"));
            warn_of_recent_loss(store, report);
        }
        Err(StoreError::Missing(_)) => {}
        Err(StoreError::WrongKey) => report
            .fail(SUBJECT, "its receipt key is missing or is another store's, so no new Guardian can start")
            .remedy("restore receipt.key, or move the store aside to start a new one"),
        Err(StoreError::Damaged { path, cause }) => report
            .fail(SUBJECT, format!("{} is damaged ({cause})", path.display()))
            .remedy("run `acs store repair`, which keeps the damaged file and copies all that can be read"),
        Err(error) => drop(report.fail(SUBJECT, error)),
    }
}

fn open_and_check(settings: &GuardianConfig) -> Result<Store, StoreError> {
    let store = Store::open_local(settings, IfMissing::Fail)?;
    store.check(Thoroughness::Quick)?;
    // A reader needs no receipt key. Opening it as a Guardian does shows whether that is there, and is this store's.
    if store.copied_from().is_none() {
        drop(store);
        return Store::open_local(settings, IfMissing::Create);
    }
    Ok(store)
}

fn warn_of_recent_loss(store: Store, report: &mut Report) {
    let mut query = Query::default();
    query.kind = Some(Kind::StoreProblem);
    query.since = Some(acs_config::now() - RECENT);
    match OperatorClient::Store(store, records::local_actor()).perform(query) {
        Ok(losses) => {
            for loss in losses {
                let what = loss.receipt.summary.unwrap_or_default();
                report.warn(SUBJECT, format!("on {} {what}", local_time::full(loss.receipt.at)));
            }
        }
        Err(error) => drop(report.fail(SUBJECT, error)),
    }
}

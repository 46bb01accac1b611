//! Whether every template still has its files and its Python.

use fumehood_engine::{Depth, Engine, Error};
use fumehood_types::{CheckStatus, DEFAULT_TEMPLATE, HostCheck, Message, ToMessage, msg};

use crate::template::describe;

const FIX: Message = msg!("doctor-fix-rebuilt");

/// A damaged default template is an error, and any other a warning.
pub async fn check(engine: &Engine) -> Result<HostCheck, Error> {
    let loaded = engine.template(DEFAULT_TEMPLATE).await?;
    loaded.find_damage(Depth::Full).await;
    let default = engine.template(DEFAULT_TEMPLATE).await?;

    let templates = engine.settings.templates.clone();
    let listed = tokio::task::spawn_blocking(move || templates.list()).await;
    let listed = listed.map_err(|_| Error::Stopping)?;
    let listed = listed.map_err(|error| Error::Template(error.to_message()))?;
    let faults: Vec<_> = (listed.into_iter())
        .filter(|it| it.name != DEFAULT_TEMPLATE)
        .filter_map(|it| Some(it.template.err()?.to_message()))
        .collect();
    Ok(if faults.is_empty() {
        HostCheck::ok("template", describe(&default))
    } else {
        let detail = msg!("doctor-faults", faults);
        HostCheck::not_ok("template", CheckStatus::Warning, detail, FIX)
    })
}

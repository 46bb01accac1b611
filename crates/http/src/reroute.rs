//! How a handler tells the relay that another replica must answer.

use std::cell::Cell;

use axum::response::Response;
use fumehood_service::Peer;

/// On a response that stands for no answer.
#[derive(Clone)]
pub struct Reroute(pub Option<Peer>);

/// On a request that came from another replica.
#[derive(Clone, Copy)]
pub struct Relayed;

tokio::task_local! {
    static REROUTE: Cell<Option<Reroute>>;
}

/// Called when `Elsewhere` is made the answer. Each protocol puts errors in a form of its own,
/// some even in a success, so the response itself cannot be relied on to say it.
pub(crate) fn note_reroute(peer: Option<&Peer>) {
    let _ = REROUTE.try_with(|reroute| reroute.set(Some(Reroute(peer.cloned()))));
}

pub async fn mark_if_rerouted(answer: impl Future<Output = Response>) -> Response {
    let marked = async {
        let mut response = answer.await;
        if let Some(reroute) = REROUTE.with(Cell::take) {
            response.extensions_mut().insert(reroute);
        }
        response
    };
    REROUTE.scope(Cell::default(), marked).await
}

//! A request that the proxy can read: judged, given its secrets, sent on, and its response checked.

use std::sync::Arc;

use fumehood_policy::network::{Origin, Permit, Refusal};
use fumehood_types::msg;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_ENCODING, LOCATION, TRANSFER_ENCODING};
use hyper::http::request::Parts;
use hyper::{Request, Response, Version};

use crate::body::{Metered, Outgoing};
use crate::connection::{Connection, Destination};
use crate::exchange::{Direction, Exchange};
use crate::link::Link;
use crate::mask::Mask;
use crate::stop::Stop;
use crate::{Door, headers, secrets};

impl Connection {
    /// Takes `body` only if the request is sent.
    pub(crate) async fn forward(
        &self,
        origin: &Origin,
        mut head: Parts,
        body: &mut Option<Incoming>,
        exchange: &Arc<Exchange>,
    ) -> Result<Response<Outgoing>, Stop> {
        if !head.uri.path().starts_with('/') {
            return Err(Stop::Malformed(msg!("network-relative-path")));
        }
        let permit = self.judge(origin, &head)?;
        let announced = body.as_ref().map_or(0, |body| body.size_hint().lower());
        exchange.check_size(Direction::Sent, announced)?;
        exchange.admit(permit.rule)?;

        headers::prepare_request(&mut head.headers, &permit);
        if permit.service.is_some() {
            headers::name_caller(&mut head.headers, self.gateway.supervisor.caller());
        }
        let mut hidden = secrets::attach(&mut head.headers, &permit).await?;
        let has_secrets = !hidden.is_empty();
        if has_secrets {
            headers::ask_for_whole_text(&mut head.headers);
        }
        let mut link = self.link_to(&permit, exchange).await?;
        link.address(&mut head, &permit.path)?;
        hidden.extend(link.relay_credentials());
        head.version = Version::HTTP_11;
        let names = permit.secrets.iter().map(|secret| secret.name.clone());
        exchange.note(|entry| entry.secrets = names.collect());

        let body = body
            .take()
            .ok_or(Stop::Malformed(msg!("network-body-gone")))?;
        let body = Metered::new(body, exchange, Direction::Sent, None);
        let response = link.send(Request::from_parts(head, body)).await;
        *self.link.lock() = Some(link);
        exchange.cancel_when_overdue(self.overdue.clone());
        let response = response?;
        if has_secrets && is_compressed(&response) {
            return Err(Refusal::unreadable_response(permit.rule).into());
        }
        let mask = (!hidden.is_empty()).then(|| Mask::new(&hidden));
        Self::pass_back(response, &permit, mask, exchange)
    }

    fn judge(&self, origin: &Origin, head: &Parts) -> Result<Permit<'_>, Refusal> {
        let method = head.method.as_str();
        let path = head.uri.path();
        let rules = &self.gateway.rules;
        match (&self.destination, &rules.service) {
            (Destination::Door(Door::Service), Some(service)) => service.judge(method, path),
            _ => rules.judge_request(origin, method, path),
        }
    }

    async fn link_to(&self, permit: &Permit<'_>, exchange: &Exchange) -> Result<Link, Stop> {
        let kept = self.link.lock().take();
        if let Some(mut link) = kept
            && link.is_ready_for(permit).await
        {
            exchange.note_address(link.dialled);
            return Ok(link);
        }
        Link::open(permit, exchange).await
    }

    fn pass_back(
        response: Response<Incoming>,
        permit: &Permit<'_>,
        mask: Option<Mask>,
        exchange: &Arc<Exchange>,
    ) -> Result<Response<Outgoing>, Stop> {
        let (mut head, body) = response.into_parts();
        if head.status.is_informational() {
            return Err(Stop::Failed(msg!("network-switched-protocols")));
        }
        exchange.check_size(Direction::Received, body.size_hint().lower())?;
        if let Some(mask) = &mask {
            mask.hide_in_headers(&mut head.headers);
            // The reason phrase is there.
            head.extensions.clear();
        }
        headers::prepare_response(&mut head.headers);
        if let Some(service) = permit.service
            && let Some(Ok(location)) = head.headers.get(LOCATION).map(|value| value.to_str())
            && let Some(Ok(inside)) = service.as_seen_inside(location).map(|url| url.parse())
        {
            head.headers.insert(LOCATION, inside);
        }
        head.version = Version::HTTP_11;
        let body = Metered::new(body, exchange, Direction::Received, mask);
        Ok(Response::from_parts(head, body.boxed_unsync()))
    }
}

fn is_compressed(response: &Response<Incoming>) -> bool {
    let has_other_than = |name, plain: &[u8]| {
        let mut encodings = response.headers().get_all(name).iter();
        encodings.any(|encoding| !encoding.as_bytes().eq_ignore_ascii_case(plain))
    };
    !response.body().is_end_stream()
        && (has_other_than(CONTENT_ENCODING, b"identity")
            || has_other_than(TRANSFER_ENCODING, b"chunked"))
}

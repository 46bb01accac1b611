//! The sign-in's cookie, and the checks that keep other pages from using it.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use fumehood_http::Problem;
use fumehood_types::{Timestamp, msg};

/// No other origin can send this without a CORS permission, and Fumehood gives none.
const CONSOLE_HEADER: &str = "fumehood-console";

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

/// Cookies ignore ports, so without this two servers on one host would sign each other out.
fn name(headers: &HeaderMap) -> String {
    let port = text(headers, "host").and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    port.map_or_else(|| "fumehood".to_owned(), |port| format!("fumehood_{port}"))
}

/// `None` also if there are two, since a neighbouring host has then planted one.
pub(crate) fn read(headers: &HeaderMap) -> Option<&str> {
    let name = name(headers);
    let mut values = headers
        .get_all(header::COOKIE)
        .iter()
        .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'))
        .filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
        .filter(|(found, _)| *found == name);
    let (_, value) = values.next()?;
    values.next().is_none().then_some(value)
}

/// A `Set-Cookie` value. With no `Path` it is sent only beneath `/v1`, whatever prefix a proxy adds.
pub(crate) fn set(
    headers: &HeaderMap,
    public_url: Option<&str>,
    value: &str,
    until: Timestamp,
) -> String {
    let seconds = (until.micros() - Timestamp::now().micros()).max(0) / 1_000_000;
    let is_secure = text(headers, "origin")
        .or(public_url)
        .is_some_and(|url| url.starts_with("https://"));
    format!(
        "{}={value}; Max-Age={seconds}; HttpOnly; SameSite=Strict{}",
        name(headers),
        if is_secure { "; Secure" } else { "" }
    )
}

/// `SameSite` is not enough: another port, or another host of the domain, is the same site.
pub(crate) fn check_source(
    method: &Method,
    headers: &HeaderMap,
    public_url: Option<&str>,
) -> Result<(), Problem> {
    let only_reads = matches!(*method, Method::GET | Method::HEAD);
    let is_ours = |origin: &str| {
        let is_public = public_url
            .and_then(|url| url.strip_prefix(origin))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        origin
            .split_once("://")
            .is_some_and(|(_, host)| is_public || Some(host) == text(headers, "host"))
    };
    // Browsers send `Sec-Fetch-Site` only over TLS and to loopback.
    let is_from_here = match text(headers, "sec-fetch-site") {
        Some(site) => site == "same-origin" || (site == "none" && only_reads),
        None => text(headers, "origin").is_none_or(is_ours),
    };
    if is_from_here && (only_reads || headers.contains_key(CONSOLE_HEADER)) {
        return Ok(());
    }
    Err(Problem::new(
        StatusCode::FORBIDDEN,
        "cross_site_request",
        msg!("api-cross-site"),
    ))
}

/// What a cookie fetched may be neither cached nor embedded by another origin.
pub async fn keep_private(request: Request, next: Next) -> Response {
    // A signed link is meant to be embedded, and owes nothing to the cookie.
    let is_private =
        read(request.headers()).is_some() && !request.uri().path().starts_with("/v1/links/");
    let mut response = next.run(request).await;
    let added = [
        ("cache-control", "private, no-store"),
        ("cross-origin-resource-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
    ];
    for (name, value) in added.into_iter().filter(|_| is_private) {
        let entry = response.headers_mut().entry(name);
        entry.or_insert(HeaderValue::from_static(value));
    }
    response
}

//! Keeps web pages away from `/mcp`, also those whose name has been pointed at this machine.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode, Uri, header};
use fumehood_http::Problem;
use fumehood_types::msg;

pub(super) struct OriginCheck {
    /// A server on another address is reached by names that only its network knows.
    is_on_loopback: bool,
    public: Option<Uri>,
}

impl OriginCheck {
    pub fn new(address: IpAddr, public_url: Option<&str>) -> Self {
        Self {
            is_on_loopback: address.to_canonical().is_loopback(),
            public: public_url.and_then(|url| url.to_ascii_lowercase().parse().ok()),
        }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let values = |name| {
            let values = headers.get_all(name).iter();
            values.map(|value| Uri::try_from(value.as_bytes().to_ascii_lowercase()).ok())
        };
        let public = self.public.as_ref();
        let is_our_host =
            |host: Uri| is_local(&host) || public.is_some_and(|url| url.host() == host.host());
        let is_our_origin =
            |from: Uri| is_local(&from) || public.is_some_and(|url| origin(url) == origin(&from));
        let refused = if !values(header::ORIGIN).all(|from| from.is_some_and(is_our_origin)) {
            "Origin"
        } else if self.is_on_loopback
            && !values(header::HOST).all(|host| host.is_some_and(is_our_host))
        {
            "Host"
        } else {
            return Ok(());
        };
        let detail = msg!("api-foreign-origin", header = refused);
        Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", detail))
    }
}

fn is_local(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn origin(url: &Uri) -> (Option<&str>, Option<&str>, u16) {
    let scheme = url.scheme_str();
    let usual_port = if scheme == Some("https") { 443 } else { 80 };
    (scheme, url.host(), url.port_u16().unwrap_or(usual_port))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(address: &str, public_url: Option<&str>, host: &str, from: Option<&str>) -> bool {
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, host.parse().unwrap());
        headers.extend(from.map(|from| (header::ORIGIN, from.parse().unwrap())));
        let origins = OriginCheck::new(address.parse().unwrap(), public_url);
        origins.check(&headers).is_ok()
    }

    #[test]
    fn a_local_server_answers_only_to_local_names() {
        for host in [
            "localhost:7878",
            "127.0.0.1:7878",
            "[::1]:7878",
            "LOCALHOST",
        ] {
            assert!(admits("127.0.0.1", None, host, None), "{host}");
        }
        for host in ["rebound.test:7878", "localhost.rebound.test", ""] {
            assert!(!admits("::1", None, host, None), "{host}");
        }
    }

    #[test]
    fn a_deployed_server_answers_to_any_name_but_not_to_any_page() {
        assert!(admits("0.0.0.0", None, "fumehood:7878", None));
        for from in ["http://fumehood:7878", "null"] {
            assert!(!admits("0.0.0.0", None, "fumehood:7878", Some(from)));
        }
    }

    #[test]
    fn the_public_url_is_admitted_as_host_and_as_origin() {
        let public = Some("https://Box.test/fumehood");
        let admits = |from| admits("127.0.0.1", public, "box.test", Some(from));
        assert!(admits("https://box.test") && admits("https://box.test:443"));
        assert!(!admits("http://box.test") && !admits("https://box.test:8443"));
    }
}

//! No rule, granted range or mapped service leads to Fumehood itself.

use std::net::{IpAddr, UdpSocket};

use fumehood_policy::network::{Origin, Refusal, innermost};

use crate::Gateway;
use crate::resolve::resolve;

pub(crate) fn refuse_by_name(gateway: &Gateway, origin: &Origin) -> Result<(), Refusal> {
    let own = gateway.supervisor.own_addresses();
    if own.contains(&(origin.host.clone(), origin.port)) {
        return Err(Refusal::own_address());
    }
    Ok(())
}

pub(crate) async fn refuse_by_address(
    gateway: &Gateway,
    addresses: &[IpAddr],
    port: u16,
) -> Result<(), Refusal> {
    for (host, own_port) in gateway.supervisor.own_addresses() {
        if own_port != port {
            continue;
        }
        for own in resolve(gateway, &host).await.unwrap_or_default() {
            if addresses.iter().any(|address| leads_to(*address, own)) {
                return Err(Refusal::own_address());
            }
        }
    }
    Ok(())
}

fn leads_to(address: IpAddr, own: IpAddr) -> bool {
    let forms = [address, innermost(address)];
    forms.into_iter().any(|address| {
        address == innermost(own)
            || address == own
            || address.is_unspecified()
            || own.is_unspecified() && is_this_machine(address)
    })
}

/// Only a machine's own addresses can be bound. Nothing is sent.
fn is_this_machine(address: IpAddr) -> bool {
    // Any other error, such as a lack of descriptors, leaves the question open.
    let is_foreign = |error: std::io::Error| error.kind() == std::io::ErrorKind::AddrNotAvailable;
    address.is_loopback() || !UdpSocket::bind((address, 0)).is_err_and(is_foreign)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_the_listening_address_leads_to_it() {
        let leads =
            |address: &str, own: &str| leads_to(address.parse().unwrap(), own.parse().unwrap());
        for form in [
            "10.0.0.5",
            "::ffff:10.0.0.5",
            "64:ff9b::10.0.0.5",
            "0.0.0.0",
            "::",
        ] {
            assert!(leads(form, "10.0.0.5"), "{form}");
        }
        assert!(!leads("10.0.0.6", "10.0.0.5"));
        assert!(leads("127.9.9.9", "0.0.0.0"));
        assert!(leads("::1", "::"));
    }
}

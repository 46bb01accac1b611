//! Which addresses are on the public internet.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use fumehood_types::{Message, ToMessage, msg};
use ipnet::{IpNet, Ipv6Net};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Public,
    Private,
    Loopback,
    /// Also the other addresses at which clouds serve a machine's credentials.
    LinkLocal,
    /// Set aside for documentation, benchmarks and protocols, but routed by some networks.
    Reserved,
    /// No single server. Linux takes the unspecified address to mean the machine itself.
    Unusable,
}

impl ToMessage for Class {
    fn to_message(&self) -> Message {
        match self {
            Self::Public => msg!("network-public"),
            Self::Private => msg!("network-private"),
            Self::Loopback => msg!("network-loopback"),
            Self::LinkLocal => msg!("network-link-local"),
            Self::Reserved => msg!("network-reserved"),
            Self::Unusable => msg!("network-unusable"),
        }
    }
}

pub(super) fn classify(address: IpAddr) -> Class {
    match address.to_canonical() {
        IpAddr::V4(address) => classify_v4(address),
        IpAddr::V6(address) => classify_v6(address),
    }
}

fn classify_v4(address: Ipv4Addr) -> Class {
    match address.octets() {
        [0 | 224..=239, ..] | [255, 255, 255, 255] => Class::Unusable,
        [127, ..] => Class::Loopback,
        // Then Azure's, Alibaba's and Oracle's.
        [169, 254, ..] | [168, 63, 129, 16] | [100, 100, 100, 200] | [192, 0, 0, 192] => {
            Class::LinkLocal
        }
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Class::Private,
        [192, 0, 0 | 2, _]
        | [192, 88, 99, _]
        | [198, 18 | 19, ..]
        | [198, 51, 100, _]
        | [203, 0, 113, _]
        | [240..=255, ..] => Class::Reserved,
        _ => Class::Public,
    }
}

fn classify_v6(address: Ipv6Addr) -> Class {
    let outer = match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0] | [0xff00..=0xffff, ..] => return Class::Unusable,
        [0, 0, 0, 0, 0, 0, 0, 1] => return Class::Loopback,
        // Then Amazon's and Google's.
        [0xfe80..=0xfebf, ..] | [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => {
            return Class::LinkLocal;
        }
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] | [0x64, 0xff9b, 1, ..] => Class::Private,
        // The first holds Teredo.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Class::Reserved,
        [0x2000..=0x3fff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => Class::Public,
        _ => Class::Reserved,
    };
    match embedded_v4(address).map(classify_v4) {
        None | Some(Class::Public) => outer,
        Some(inner) => inner,
    }
}

/// The IPv4 address to which the kernel or a gateway would deliver.
fn embedded_v4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => None,
        // Compatible and mapped; translated; NAT64; 6to4; ISATAP.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0 | 1, 0, 0, 0, high, low]
        | [0x2002, high, low, ..]
        | [_, _, _, _, 0 | 0x200, 0x5efe, high, low] => {
            Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    }
}

/// The same for every form of one address.
pub fn innermost(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(outer) => embedded_v4(outer).map_or(address, IpAddr::V4),
        IpAddr::V4(_) => address,
    }
}

/// Addresses that the operator has opened, although they are not public.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range(IpNet);

impl Range {
    pub fn parse(text: &str) -> Result<Self, Message> {
        let range = text
            .parse::<IpNet>()
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
            .map_err(|_| msg!("setting-range", text))?;
        if matches!(range, IpNet::V6(range) if is_mapped(range)) {
            return Err(msg!("setting-mapped-range", text));
        }
        Ok(Self(range.trunc()))
    }

    /// In whichever form the address is written.
    pub(super) fn holds(self, address: IpAddr) -> bool {
        self.0.contains(&address) || self.0.contains(&innermost(address))
    }

    /// A wide range never opens the machine itself, or its credentials, by accident.
    pub(super) fn opens(self, address: IpAddr) -> bool {
        let ends = [self.0.network(), self.0.broadcast()];
        self.0.contains(&address.to_canonical())
            && match classify(address) {
                Class::Unusable => false,
                class @ (Class::Loopback | Class::LinkLocal) => {
                    ends.into_iter().all(|end| classify(end) == class)
                }
                Class::Public | Class::Private | Class::Reserved => true,
            }
    }
}

fn is_mapped(range: Ipv6Net) -> bool {
    range.network().to_ipv4_mapped().is_some()
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

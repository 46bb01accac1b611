//! Nothing here makes a connection.

mod addresses;
mod paths;
mod rules;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::{NetworkRules, Origin};
use crate::Error;

fn seeded() -> Config {
    Config {
        cases: 512,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    }
}

fn layered<const N: usize>(layers: [Value; N]) -> Result<NetworkRules, Error> {
    let mut layers = layers.into_iter();
    layers.try_fold(NetworkRules::default(), |rules, layer| {
        rules.with(&serde_json::from_value(layer).unwrap())
    })
}

fn origin(url: &str) -> Origin {
    Origin::of_url(url).unwrap()
}

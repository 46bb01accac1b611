use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn owner(tenant: u8, user: Option<u8>) -> Owner {
    Owner {
        tenant: tenant.to_string(),
        user: user.map(|user| user.to_string()),
    }
}

#[test]
fn a_newcomer_gets_the_first_slot_that_a_flood_frees() {
    for (flooder, newcomer) in [
        (owner(0, None), owner(1, None)),
        (owner(0, Some(0)), owner(0, Some(1))),
    ] {
        for slots in [1, 3] {
            let queue = Queue::with_limits([slots; 3], [99; 3]);
            let mut flood: Vec<_> = (0..20)
                .map(|_| queue.enter(&flooder, None, 0).unwrap())
                .collect();
            let waiting = queue.enter(&newcomer, None, 0).unwrap();
            assert!(!waiting.is_granted());
            flood.remove(0);
            assert!(waiting.is_granted());
        }
    }
}

#[test]
fn a_full_queue_refuses_only_its_own_tenant() {
    let queue = Queue::with_limits([1; 3], [10, 2, 2]);
    let _held: Vec<_> = (0..3)
        .map(|_| queue.enter(&owner(0, None), None, 0).unwrap())
        .collect();
    assert!(matches!(
        queue.enter(&owner(0, None), None, 0),
        Err(Error::Busy(_))
    ));
    assert!(queue.enter(&owner(1, None), None, 0).is_ok());
    assert!(
        queue
            .enter(&owner(1, None), None, 2 * BYTES_PER_PLACE)
            .is_err()
    );
}

#[test]
fn a_lane_runs_one_at_a_time_in_order_and_holds_no_other_slot() {
    let queue = Queue::with_limits([2; 3], [9; 3]);
    let enter = |lane: &str| queue.enter(&owner(0, None), Some(lane.into()), 0).unwrap();
    let [first, second, third, other] = ["a", "a", "a", "b"].map(enter);
    assert!(first.is_granted() && !second.is_granted() && other.is_granted());
    drop((first, other));
    assert!(second.is_granted() && !third.is_granted());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn limits_hold_and_no_slot_is_wasted(steps in prop::collection::vec((0..3_u8, prop::option::of(0..3_u8), prop::option::weighted(0.4, 0..99_usize)), 0..80)) {
        let queue = Queue::with_limits([4, 3, 2], [12, 6, 3]);
        let mut tickets: Vec<Ticket> = Vec::new();
        for (tenant, user, leaving) in steps {
            match leaving {
                Some(index) if !tickets.is_empty() => drop(tickets.remove(index % tickets.len())),
                _ => tickets.extend(queue.enter(&owner(tenant, user), None, 0).ok()),
            }
            let running: Vec<_> = tickets.iter().filter(|ticket| ticket.is_granted()).map(|ticket| &ticket.entry.owner).collect();
            for ticket in &tickets {
                let own = &ticket.entry.owner;
                let of_tenant = running.iter().filter(|other| other.tenant == own.tenant).count();
                let of_user = running.iter().filter(|other| own.user.is_some() && **other == own).count();
                prop_assert!(running.len() <= 4 && of_tenant <= 3 && of_user <= 2);
                prop_assert!(ticket.is_granted() || running.len() == 4 || of_tenant == 3 || of_user == 2);
            }
        }
        drop(tickets);
        let state = queue.state.lock();
        prop_assert!(state.tenants.is_empty() && state.owners.is_empty() && state.waiting.is_empty());
    }
}

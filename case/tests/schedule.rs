//! The order of exchanges: phases, ticks, and the exchanges before the first window.
//! Links are written `a.x>b.y`, beside their further keys.

mod common;

use common::{BASE, load};
use seamline_case::{LinkId, Schedule, Tick};

const FRESH: &str = "timing='fresh'";

fn schedule(links: &[(&str, &str)]) -> Schedule {
    let entries = links.iter().map(|(ends, keys)| {
        let (from, to) = ends.split_once('>').unwrap();
        format!("[[links]]\nfrom = '{from}'\nto = '{to}'\n{keys}\n")
    });
    load(&(BASE.to_owned() + &entries.collect::<String>())).unwrap().schedule
}

fn ids(ids: &[usize]) -> Vec<LinkId> {
    ids.iter().copied().map(LinkId).collect()
}

fn tick(together: &[usize], posted: &[usize]) -> Tick {
    Tick { together: ids(together), posted: ids(posted) }
}

#[test]
fn lagged_links_meet_in_one_tick() {
    let plan = schedule(&[("a.x>b.x", ""), ("b.y>a.y", "")]);
    assert_eq!((plan.phases, plan.ticks), (vec![0; 4], vec![tick(&[0, 1], &[])]));
    assert_eq!(schedule(&[]).ticks, [Tick::default()]);
}

#[test]
fn a_group_that_iterates_is_one_block_to_the_others() {
    let group = "[[iterate]]\nblocks = ['a', 'b']";
    let plan =
        schedule(&[("a.x>b.x", FRESH), ("b.y>c.y", FRESH), ("a.z>b.z", ""), ("b.y>a.y", group)]);
    assert_eq!(
        (plan.phases, plan.ticks),
        (vec![0, 0, 1, 0], vec![tick(&[], &[]), tick(&[1], &[])])
    );
    assert_eq!(plan.inner[0].ticks, [tick(&[2, 3], &[]), tick(&[0], &[])]);
}

#[test]
fn a_phase_is_the_longest_chain_of_fresh_links() {
    let plan = schedule(&[("c.x>a.x", FRESH), ("b.y>a.y", FRESH), ("c.z>b.z", FRESH)]);
    assert_eq!(plan.phases, [2, 1, 0, 0]);
    assert_eq!(plan.ticks, [tick(&[], &[]), tick(&[0, 2], &[]), tick(&[1], &[])]);
}

#[test]
fn a_lagged_link_is_posted_only_into_a_later_phase() {
    let plan = schedule(&[("a.x>b.x", FRESH), ("a.y>b.y", ""), ("b.z>a.z", ""), ("b.u>b.v", "")]);
    assert_eq!(plan.ticks, [tick(&[2, 3], &[]), tick(&[0], &[1])]);
}

#[test]
fn manual_links_tie_blocks_to_one_phase_and_have_no_tick() {
    let plan = schedule(&[("a.x>b.x", FRESH), ("c.y>b.y", "timing='manual'\nname='halo'")]);
    assert_eq!(plan.phases, [0, 1, 1, 0]);
    assert_eq!(plan.ticks, [tick(&[], &[]), tick(&[0], &[])]);
}

#[test]
fn at_the_start_a_field_is_received_before_it_is_passed_on() {
    let plan = schedule(&[("c.x>a.y", ""), ("b.x>c.x", ""), ("a.x>b.x", ""), ("a.z>c.z", "")]);
    assert_eq!(plan.initial, [ids(&[2, 3]), ids(&[1]), ids(&[0])]);
}

#[test]
fn fields_that_feed_each_other_start_together_between_their_inputs_and_outputs() {
    let plan = schedule(&[("b.x>c.y", ""), ("a.x>b.x", ""), ("b.x>a.x", ""), ("c.x>a.x", "")]);
    assert_eq!(plan.initial, [ids(&[3]), ids(&[1, 2]), ids(&[0])]);
    assert_eq!(schedule(&[("a.x>a.x", ""), ("a.x>b.x", "")]).initial, [ids(&[0]), ids(&[1])]);
}

#[test]
fn some_links_do_not_fire_at_the_start() {
    let accumulate = "transfer='add'\naccumulate=true";
    let plan = schedule(&[("a.x>b.x", "initial=false"), ("a.y>b.y", accumulate), ("b.x>c.x", "")]);
    assert_eq!(plan.initial, [ids(&[2])]);
}

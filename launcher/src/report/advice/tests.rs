//! The advice on runs whose right answer is known. Times are the seconds of one window.

use seamline_proto::v1::{Block, Group, Link, Status, Times};

use super::Verdict::*;
use super::budget::Budget;
use super::{Advice, Verdict};

const WINDOWS: u64 = 10;

/// Ranks, phase, and the computing of the mean and of the slowest rank.
type Row = (u32, u32, f64, f64);

/// Blocks a, b, c and so on, and links such as `ab fresh`. What is left of a window is waiting.
fn status(blocks: &[Row], links: &[&str], exchanging: f64, window: f64) -> Status {
    let total = |seconds: f64| seconds * WINDOWS as f64;
    let block = |(name, &(ranks, phase, mean, most)): (char, &Row)| {
        let times = Some(Times {
            computing: total(mean),
            computing_most: total(most),
            exchanging: total(exchanging),
            waiting: total(window - mean - exchanging),
            paused: 1000.0,
        });
        let name = name.into();
        Block { name, ranks, phase, joins: true, window: WINDOWS, times, ..Block::default() }
    };
    let link = |text: &&str| Link {
        from_block: text[..1].into(),
        to_block: text[1..2].into(),
        timing: text[3..].into(),
        ..Link::default()
    };
    let (blocks, links) = (('a'..).zip(blocks).map(block).collect(), links.iter().map(link));
    Status { window: WINDOWS, blocks, links: links.collect(), ..Status::default() }
}

fn even(ranks: u32, phase: u32, seconds: f64) -> Row {
    (ranks, phase, seconds, seconds)
}

#[test]
fn phases_add_up_only_where_a_link_leads_back() {
    // Each block's phase and computing, the links, and the length of a window.
    type Case<'a> = (&'a [(u32, f64)], &'a [&'a str], f64);
    let table: [Case; 8] = [
        (&[(1, 3.0), (1, 2.0)], &["ab lagged", "ba lagged"], 3.0),
        (&[(1, 3.0), (1, 2.0)], &["ab manual"], 3.0),
        (&[(1, 3.0), (1, 4.0)], &[], 4.0),
        (&[(1, 3.0), (2, 2.0)], &["ab fresh"], 3.0),
        (&[(1, 3.0), (2, 2.0)], &["ab fresh", "ab lagged"], 3.0),
        (&[(1, 3.0), (2, 2.0)], &["ab fresh", "ba lagged"], 5.0),
        (&[(1, 1.0), (2, 2.0), (3, 4.0)], &["ab fresh", "bc fresh", "ca lagged"], 7.0),
        (&[(1, 1.0), (2, 2.0), (2, 4.0)], &["ab fresh", "ac fresh", "ba lagged"], 4.0),
    ];
    for (blocks, links, due) in table {
        let rows: Vec<_> = blocks.iter().map(|&(phase, time)| even(1, phase, time)).collect();
        let seconds = Budget::of(&status(&rows, links, 0.0, 10.0)).unwrap().chain.seconds;
        assert!((seconds - due).abs() < 1e-9, "{seconds} for {blocks:?} with {links:?}");
    }
}

/// The run in which the first blocks are one group, and take these turns in five iterations.
fn iterated(mut status: Status, turns: &[u32]) -> Status {
    let mut group = Group { mean_iterations: 5.0, ..Group::default() };
    for (block, &turn) in status.blocks.iter_mut().zip(turns) {
        block.turn = turn;
        group.blocks.push(block.name.clone());
    }
    Status { groups: vec![group], ..status }
}

#[test]
fn the_turns_of_a_group_add_up_and_never_overlap() {
    // Each block's phase and computing, the turns of the group, the links, and a window's length.
    type Case<'a> = (&'a [(u32, f64)], &'a [u32], &'a [&'a str], f64);
    let table: [Case; 6] = [
        (&[(1, 3.0), (1, 2.0)], &[1, 1], &["ab lagged", "ba lagged"], 3.0),
        (&[(1, 3.0), (1, 2.0)], &[1, 2], &["ab fresh", "ba lagged"], 5.0),
        (&[(1, 3.0), (1, 2.0)], &[2, 1], &["ba fresh", "ab lagged"], 5.0),
        (&[(1, 1.0), (1, 2.0), (1, 4.0)], &[1, 2, 2], &["ab fresh", "ac fresh", "ba lagged"], 5.0),
        (&[(1, 3.0), (1, 2.0), (2, 4.0)], &[1, 2], &["ab fresh", "ba lagged", "ac fresh"], 5.0),
        (&[(1, 3.0), (1, 2.0), (2, 4.0)], &[1, 2], &["ab fresh", "ac fresh", "ca lagged"], 9.0),
    ];
    for (blocks, turns, links, due) in table {
        let rows: Vec<_> = blocks.iter().map(|&(phase, time)| even(1, phase, time)).collect();
        let status = iterated(status(&rows, links, 0.0, 10.0), turns);
        let seconds = Budget::of(&status).unwrap().chain.seconds;
        assert!((seconds - due).abs() < 1e-9, "{seconds} for {blocks:?} with {links:?}");
    }
    let both = status(&[even(1, 1, 3.0), even(1, 1, 3.0)], &["ab fresh", "ba lagged"], 0.0, 6.0);
    let advice = Advice::on(&iterated(both, &[1, 2])).to_string();
    for words in ["Give a more ranks", "may need more iterations", "fewer would save 20% of it"] {
        assert!(advice.contains(words), "{advice}");
    }
}

#[test]
fn the_verdict_fits_the_run() {
    let abreast = |blocks: &[Row], window| status(blocks, &["ab lagged", "ba lagged"], 0.0, window);
    let in_turn = |blocks: &[Row], window| status(blocks, &["ab fresh", "ba lagged"], 0.0, window);
    let (slow, quick) = (even(2, 1, 3.0), even(2, 1, 1.0));
    // The verdict, and the blocks that it names with the ranks that it suggests.
    let table: [(&str, Status, Verdict, &str); 18] = [
        ("one is slow", abreast(&[slow, quick], 3.0), MoreRanks, "a=6"),
        ("far slower", abreast(&[quick, even(1, 1, 90.0)], 90.0), MoreRanks, "b=4"),
        ("two are slow", abreast(&[slow, quick, slow], 3.0), MoreRanks, "a=6 c=6"),
        ("nearly equal", abreast(&[slow, even(8, 1, 2.8)], 3.0), Balanced, ""),
        ("a pipeline", status(&[slow, even(2, 2, 3.0)], &["ab fresh"], 0.0, 3.0), Balanced, ""),
        ("turns", in_turn(&[quick, even(2, 2, 3.0)], 4.0), MoreRanks, "b=7"),
        ("equal turns", in_turn(&[even(1, 1, 3.0), even(1, 2, 3.0)], 6.0), MoreRanks, "a=4"),
        ("a cheap gain", in_turn(&[even(99, 1, 6.0), even(1, 2, 4.0)], 10.0), MoreRanks, "b=4"),
        ("a small turn", in_turn(&[even(100, 1, 9.5), even(1, 2, 0.5)], 10.0), MoreRanks, "a=350"),
        ("one slow rank", abreast(&[(4, 1, 1.0, 3.0), quick], 3.0), Uneven, "a"),
        ("uneven and quick", abreast(&[slow, (4, 1, 0.3, 1.0)], 3.0), MoreRanks, "a=6"),
        ("uneven alone", abreast(&[(4, 1, 1.0, 3.0)], 3.0), Uneven, "a"),
        ("alone", abreast(&[slow], 3.0), OneBlock, "a"),
        ("an absent partner", abreast(&[slow, even(0, 1, 0.0)], 3.0), OneBlock, "a"),
        ("heavy links", status(&[slow, quick], &["ab lagged"], 5.0, 8.0), Exchange, ""),
        (
            "slow, and much else",
            status(&[slow, quick], &["ab lagged"], 2.9, 11.5),
            MoreRanks,
            "a=6",
        ),
        ("all wait", abreast(&[slow, quick], 9.0), Waiting, ""),
        ("a blink", abreast(&[even(1, 1, 1e-3), even(1, 1, 1e-4)], 1e-3), TooShort, ""),
    ];
    for (name, status, verdict, blocks) in table {
        let advice = Advice::on(&status);
        let named = advice.blocks.iter().map(|block| match &advice.suggestion {
            Some(suggestion) => format!("{block}={}", suggestion.ranks[block]),
            None => block.clone(),
        });
        let named = named.collect::<Vec<_>>().join(" ");
        assert_eq!((advice.verdict, named.as_str()), (verdict, blocks), "{name}: {advice}");
    }
}

#[test]
fn a_run_that_never_began_gets_no_advice() {
    let mut early = status(&[even(1, 1, 3.0), even(1, 1, 1.0)], &[], 0.0, 3.0);
    early.blocks[1].times = None;
    for status in [early, Status::default()] {
        assert_eq!(Advice::on(&status).verdict, TooShort);
    }
}

#[test]
fn the_advice_gives_its_figures_and_its_assumption() {
    let status = status(&[even(2, 1, 0.03), even(1, 1, 0.01)], &["ab lagged"], 0.003, 0.033);
    let due = "\
Give a more ranks.
  A window takes 33 ms, of which a computes for 30 ms on 2 ranks.
  b waits for 61% of the time.
Try --set blocks.a.ranks=6
  A window would take about 13 ms in place of 33 ms, if the work divides evenly among the ranks \
and each has a core of its own.
";
    assert_eq!(Advice::on(&status).to_string(), due);
}

//! A solver that only drives its status page. It is the test binary itself, started again.
//! `SCRIPTS` holds a script for each rank, parted by `|`, and a script is steps parted by `;`.

use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

use rustix::process::{Signal, getpid, kill_process};
use seamline_case::status::{Cause, Page, Stage, Wait};
use seamline_case::{BlockId, Case, LinkId};

#[test]
#[ignore = "the other tests start this as their solver"]
fn fake_solver() {
    let (case, block) = Case::from_env().unwrap();
    if case.is_implied() {
        return;
    }
    let rank = ["OMPI_COMM_WORLD_RANK", "PMI_RANK"].iter().find_map(|name| env::var(name).ok());
    let before: usize = case.blocks[..block.0].iter().map(|block| block.ranks).sum();
    let rank = rank.unwrap().parse::<usize>().unwrap() - before;
    let page = Page::from_env().unwrap();
    assert!(page.is_watched());
    for step in env::var("SCRIPTS").unwrap().split('|').nth(rank).unwrap().split(';') {
        let (verb, rest) = step.trim().split_once(' ').unwrap_or((step.trim(), ""));
        let number = |n: usize| rest.split(' ').nth(n).map(|word| word.parse::<usize>().unwrap());
        let signal = |signal| kill_process(getpid(), signal).unwrap();
        match verb {
            "joining" => page.set_stage(Stage::Joining),
            "window" => {
                page.set_stage(Stage::Running);
                page.set_window(number(0).unwrap() as u64);
            }
            "finish" => page.set_stage(Stage::Finished),
            "wait" => page.wait(Wait {
                block: number(0).map(BlockId),
                rank: number(1),
                link: number(2).map(LinkId),
            }),
            "resume" => page.resume(),
            "own" => page.fail(Cause::Own, rest),
            "left" => page.fail(Cause::LeftEarly, rest),
            "partner" => page.fail(Cause::Partner, rest),
            "say" => println!("{rest}"),
            "complain" => eprintln!("{rest}"),
            "case" => println!("{} of {} windows", case.blocks[block.0].name, case.run.windows),
            "shell" => assert!(Command::new("sh").args(["-c", rest]).status().unwrap().success()),
            "sleep" => thread::sleep(Duration::from_millis(number(0).unwrap() as u64)),
            "hang" => thread::sleep(Duration::from_secs(120)),
            "stop" => signal(Signal::STOP),
            "die" => signal(Signal::KILL),
            "exit" => process::exit(number(0).unwrap() as i32),
            _ => panic!("no step `{step}`"),
        }
    }
    process::exit(0);
}

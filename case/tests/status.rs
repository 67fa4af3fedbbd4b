//! The status page: what a rank writes is what its watcher reads.
//! A rank without a watcher gets a page too, and touches nothing else.

use std::os::fd::AsRawFd;

use seamline_case::status::{Cause, MESSAGE_BYTES, Page, Stage, State, Wait, Watch};
use seamline_case::{BlockId, LinkId};

#[test]
fn the_watcher_sees_the_state() {
    let watch = Watch::new().unwrap();
    let page = Page::open(&watch.address()).unwrap();
    assert!(page.is_watched());
    assert_eq!((watch.state(), watch.failure()), (State::default(), None));

    page.set_stage(Stage::Running);
    page.set_window(7);
    let known = Wait { link: Some(LinkId(19_999)), block: Some(BlockId(0)), rank: Some(100_000) };
    for (wait, waits) in [known, known, Wait::default()].into_iter().zip(1..) {
        page.wait(wait);
        let state =
            State { stage: Some(Stage::Running), window: 7, wait: Some(wait), hold: None, waits };
        assert_eq!(watch.state(), state);
    }
    page.resume();
    assert_eq!(watch.state().wait, None);
}

#[test]
fn the_first_failure_stays_and_is_cut_between_characters() {
    let watch = Watch::new().unwrap();
    let page = Page::open(&watch.address()).unwrap();
    page.fail(Cause::Own, &"─".repeat(MESSAGE_BYTES));
    page.fail(Cause::Partner, "later");
    let failure = watch.failure().unwrap();
    assert_eq!((failure.cause, failure.message), (Cause::Own, "─".repeat(MESSAGE_BYTES / 3)));
}

#[test]
fn a_stale_address_gives_a_private_page() {
    let other = tempfile::tempfile().unwrap();
    for address in [String::new(), "junk".into(), format!("self:{}", other.as_raw_fd())] {
        let page = Page::open(&address).unwrap();
        page.fail(Cause::Own, "unheard");
        assert!(!page.is_watched());
    }
    assert_eq!(other.metadata().unwrap().len(), 0);
}

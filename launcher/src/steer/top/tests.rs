//! The live view on a screen in memory: what it shows at each size, and what keys and news do to it.

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers};
use seamline_proto::v1::command::Then;
use seamline_proto::v1::{
    Activity, Applied, Block, Event, EventKind, Group, Reported, Series, State, Status, Times,
    Update, Wait,
};

use super::model::{Model, News, Wish};
use super::view;

fn status(blocks: usize) -> Status {
    let block = |n| Block {
        name: format!("b{n}"),
        ranks: 2,
        joins: true,
        activity: Activity::Computing.into(),
        window: 25,
        reported: ["x", "y"]
            .map(|name| Reported { name: name.into(), value: 7.0, window: 25 })
            .into(),
        times: Some(Times { computing: 6.0, exchanging: 1.0, waiting: 3.0, ..Times::default() }),
        ..Block::default()
    };
    Status {
        state: State::Running.into(),
        window: 25,
        windows: 100,
        time: 0.25,
        end: 1.0,
        case_file: "case.toml".into(),
        host: "node7".into(),
        elapsed_seconds: 10.0,
        seconds_left: Some(30.0),
        blocks: (0..blocks).map(block).collect(),
        waits: vec![Wait { text: "b1 waits for b0".into(), ..Wait::default() }],
        ..Status::default()
    }
}

fn event(kind: EventKind, text: &str) -> News {
    let event = Event { kind: kind.into(), text: text.into(), ..Event::default() };
    News::Update(Update { series: Vec::new(), events: vec![event] })
}

fn picture(model: &mut Model, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let frame = terminal.draw(|frame| view::draw(frame, model)).unwrap();
    let lines = frame.buffer.content.chunks(width.max(1).into()).map(|cells| {
        cells.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n"
    });
    lines.collect()
}

fn press(model: &mut Model, key: KeyCode) -> Option<Wish> {
    model.press(&Input::Key(key.into()))
}

#[track_caller]
fn shows(model: &mut Model, words: &[&str]) {
    let picture = picture(model, 80, 24);
    assert!(words.iter().all(|words| picture.contains(words)), "not {words:?}:\n{picture}");
}

#[test]
fn a_group_shows_its_iterations_and_its_residuals_on_a_log_scale() {
    let mut status = status(2);
    status.blocks[0].reported =
        vec![Reported { name: "residual.b1.p".into(), value: 4.321e-7, window: 25 }];
    status.groups.push(Group {
        blocks: vec!["b0".into(), "b1".into()],
        last_iterations: 5,
        mean_iterations: 5.208,
        most_iterations: 13,
        most_window: 1,
        max_iterations: 100,
    });
    let mut model = Model::new(status);
    let (name, values) = ("b0.residual.b1.p".into(), vec![1e-8, 1.1e-7, 1e-6]);
    let series = vec![Series { name, values, ..Series::default() }];
    model.hear(News::Update(Update { series, events: Vec::new() }));
    shows(&mut model, &["5    5.21    100  13 in window 1", "4.32e-7  ▁▅█", "1e-8 to 1e-6 log"]);
}

#[test]
fn a_small_case_fits_whole() {
    let mut model = Model::new(status(2));
    let values = (0..8).map(f64::from).collect();
    let series = vec![Series { name: "b0.x".into(), values, ..Series::default() }];
    model.hear(News::Update(Update { series, events: Vec::new() }));
    model.hear(event(EventKind::Started, "started"));
    assert_eq!(picture(&mut model, 80, 20), include_str!("small_case.txt"));
}

#[test]
fn every_row_of_a_large_case_can_be_reached_at_any_size() {
    let mut model = Model::new(status(50));
    shows(&mut model, &["↑↓ 1-7 of 50", "1-7 of 100", "b1 waits for b0"]);
    press(&mut model, KeyCode::End);
    press(&mut model, KeyCode::Tab);
    press(&mut model, KeyCode::PageDown);
    shows(&mut model, &["44-50 of 50", "b49 ", "↑↓ 8-14 of 100", "b3.y"]);
    for (width, height) in [(0, 0), (1, 1), (12, 3), (30, 8), (59, 12), (300, 200)] {
        let picture = picture(&mut model, width, height);
        assert_eq!(picture.contains("running"), width > 1, "{picture}");
    }
    assert!(picture(&mut model, 300, 200).contains("b0.x"));
}

#[test]
fn keys_give_orders_and_refusals_show() {
    let mut model = Model::new(status(1));
    let Some(Wish::Order(pause @ Then::Pause(_))) = press(&mut model, KeyCode::Char(' ')) else {
        panic!("space pauses a running job")
    };
    model.hear(News::Answer(pause, Err(tonic::Status::permission_denied("only watch"))));
    shows(&mut model, &["refused: only watch", "space pause"]);
    let applied = Applied { window: 26, time: 0.26, state: State::Paused.into(), warnings: vec![] };
    model.hear(News::Answer(pause, Ok(applied)));
    shows(&mut model, &["paused after window 26, t = 0.26", "space resume"]);
    assert!(matches!(press(&mut model, KeyCode::Char(' ')), Some(Wish::Order(Then::Resume(_)))));
    assert!(matches!(press(&mut model, KeyCode::Char('s')), Some(Wish::Order(Then::Step(_)))));
    (0..20).for_each(|_| model.hear(News::Status(status(1).into())));
    shows(&mut model, &["stepping…"]);
    model.hear(News::Answer(pause, Err(tonic::Status::permission_denied("only watch"))));
    (0..20).for_each(|_| model.hear(News::Status(status(1).into())));
    assert_eq!(model.answer, None);
    let control_c = Input::Key(KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL));
    assert!(matches!(model.press(&control_c), Some(Wish::Quit)));
}

#[test]
fn a_hub_that_hangs_dies_or_ends_is_told_apart() {
    let mut model = Model::new(status(1));
    model.hear(News::Silence);
    shows(&mut model, &[" no answer ", "suspended"]);
    model.hear(News::Status(status(1).into()));
    shows(&mut model, &[" running "]);
    model.hear(News::Lost("connection refused".into()));
    shows(&mut model, &[" lost ", "connection refused", "window 25 of 100"]);
    assert!(press(&mut model, KeyCode::Char('s')).is_none());
    model.hear(event(EventKind::Ended, "the run finished"));
    shows(&mut model, &[" ended ", "the run finished"]);
}

#[test]
fn a_solvers_text_stays_text() {
    let (mut status, escape) = (status(1), "\x1b[2J\u{9b}");
    status.blocks[0].reported[0].name = escape.into();
    (status.diagnosis, status.waits[0].text, status.case_file) =
        (escape.into(), escape.into(), escape.into());
    let mut model = Model::new(status);
    model.hear(event(EventKind::Notice, escape));
    assert_eq!(picture(&mut model, 100, 24).matches(r"\u{1b}[2J\u{9b}").count(), 5);
}

//! Runs that go well: what the solvers are given, where their output goes, and the run directory.
//! Each is a real job under each MPI.

mod common;

use std::fs;
use std::process::Stdio;

use common::{Folder, fake, with_each_mpi, within};

#[test]
fn output_is_labelled_and_logged_with_more_ranks_than_cores() {
    with_each_mpi(|mpi| {
        let many = vec!["case; finish"; std::thread::available_parallelism().unwrap().get() + 1];
        let folder =
            Folder::new(&[&fake("a", &["complain oh; say hi; finish"]), &fake("b", &many)]);
        let outcome = folder.launch(mpi, &["--set", "run.end=2"]).finish();
        outcome.expect(0, &["[a] oh\n", "finished 20 windows"]);
        outcome.printed(&["[a] hi\n", "[b:0] b of 20 windows\n", "[b:1] b of 20 windows\n"]);
        assert!(folder.read("out/logs/a.log").contains("\nhi\n"));
        assert!(folder.read("out/logs/b.log").contains("[1] b of 20 windows\n"));
    });
}

#[test]
fn a_program_gets_its_arguments_folder_and_environment() {
    with_each_mpi(|mpi| {
        let block = r#"[blocks.io]
            command = ['sh', '-c', 'printf "<%s>" "$@" "${PWD##*/}" $X $OMP_NUM_THREADS $SEAMLINE_BLOCK',
                       'sh', ':', '-n', '', 'a "b"', '--mca']
            dir = 'sub'
            env = { X = 1.50 }
            threads = 3
            joins = false"#;
        let folder = Folder::new(&[&fake("a", &["finish"]), block]);
        fs::create_dir(folder.path("sub")).unwrap();
        let line = "[io] <:><-n><><a \"b\"><--mca><sub><1.50><3><io>\n";
        folder.run(mpi).expect(0, &[]).printed(&[line]);
    });
}

#[test]
fn huge_and_binary_output_arrives_whole_while_nobody_reads_the_screen() {
    with_each_mpi(|mpi| {
        let count = "shell seq 200000 >&2; finish";
        let binary = r"shell head -c 3000000 /dev/zero && printf '\377\033[2J'; finish";
        let folder = Folder::new(&[&fake("a", &[count; 3]), &fake("b", &[binary])]);
        let mut command = folder.command(&["run", "case.toml", "--mpiexec", mpi]);
        let launcher = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let log = || fs::read_to_string(folder.path("out/logs/seamline.run.log"));
        assert!(within(60, || log().is_ok_and(|log| log.contains("finished"))), "{:?}", log());

        let output = launcher.wait_with_output().unwrap();
        assert!(output.status.success() && !output.stdout.contains(&0x1b));
        let log = folder.read("out/logs/a.log");
        for rank in ["[0] ", "[1] ", "[2] "] {
            let numbers =
                log.lines().filter_map(|line| line.strip_prefix(rank)?.parse::<u32>().ok());
            assert!(numbers.eq(1..=200_000));
        }
        let log = fs::read(folder.path("out/logs/b.log")).unwrap();
        assert_eq!(log.iter().filter(|&&byte| byte == 0).count(), 3_000_000);
        assert!(log.ends_with(b"\xff\x1b[2J\n"));
    });
}

#[test]
fn an_earlier_run_is_kept() {
    with_each_mpi(|mpi| {
        let folder = Folder::new(&[&fake("a", &["shell echo $N > out/result; finish"])]);
        for n in 1..=3 {
            folder.launch(mpi, &["--set", &format!("blocks.a.env.N={n}")]).finish().expect(0, &[]);
        }
        let results = ["out/earlier/1/result", "out/earlier/2/result", "out/result"];
        assert_eq!(results.map(|name| folder.read(name)), ["1\n", "2\n", "3\n"]);
    });
}

#[test]
fn a_folder_with_other_uses_keeps_its_files_in_place() {
    with_each_mpi(|mpi| {
        let folder = Folder::new(&["output = '.'\n", &fake("a", &["finish"])]);
        fs::write(folder.path("mesh"), "cells").unwrap();
        folder.run(mpi).expect(0, &[]);
        folder.run(mpi).expect(0, &["moved the previous run to earlier/1"]);
        assert_eq!(folder.read("mesh"), "cells");
        assert!(folder.path("earlier/1/logs/a.log").exists());
    });
}

#[test]
fn a_live_run_directory_is_not_reused_but_a_crashed_one_is() {
    with_each_mpi(|mpi| {
        let folder = Folder::new(&[&fake("a", &["say ready; hang"])]);
        let mut first = folder.launch(mpi, &[]);
        first.wait_for("ready", 1);
        let quick = ["--set", "blocks.a.env.SCRIPTS=finish"];
        folder.launch(mpi, &quick).finish().expect(1, &["a live run is using it"]);
        let beside = [&quick[..], &["--set", "run.output=other"]].concat();
        folder.launch(mpi, &beside).finish().expect(0, &[]);
        first.child.kill().unwrap();
        first.child.wait().unwrap();
        folder.launch(mpi, &quick).finish().expect(0, &["moved the previous run"]);
    });
}

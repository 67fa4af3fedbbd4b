//! Seamline as a guest: in a solver that runs MPI itself, beside a program that never joins, and
//! under the user's own `mpiexec` line.

use std::process::{Command, Stdio};

use seamline::mpi::collective::SystemOperation;
use seamline::mpi::topology::Color;
use seamline::mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use seamline::{Block, Result, mpi};
use seamline_tests::{program, solver};

use crate::kit::{case, expect, job, mark, run_out, set};

const LINK: &str = "{ from = 'a.u', to = 'b.u' }";

/// Sends a field from a to b, and uses the block's communicator as a solver would.
fn couple(block: &Block) -> Result<()> {
    let (comm, mut ranks) = (block.comm(), 0);
    comm.all_reduce_into(&1, &mut ranks, SystemOperation::sum());
    assert_eq!((comm.rank() as usize, ranks), (block.rank(), block.size() as i32));
    let grid = block.grid([8, 8]).max_patch(3).build()?;
    let u = block.field("u", &grid).allocate::<f64>()?;
    if block.name() == "a" {
        set(&u, |at, _| mark(at, 1))?;
    }
    run_out(block)?;
    expect(&u, |at, _| mark(at, 1))?;
    println!("coupled {}{}", block.name(), block.rank());
    Ok(())
}

fn block_name() -> String {
    std::env::var("SEAMLINE_BLOCK").expect("set in every rank")
}

#[test]
fn a_solver_keeps_its_own_mpi_and_its_server() {
    program(|| {
        let (universe, name) = (mpi::initialize().expect("not yet initialised"), block_name());
        let world = universe.world();
        let colour = Color::with_value(name.as_bytes()[0].into());
        // The solver numbers its ranks backwards.
        let own = world.split_by_color_with_key(colour, -world.rank()).expect("it has a colour");
        if name == "io" {
            let heard: i32 = (0..5).map(|_| world.any_process().receive::<i32>().0).sum();
            println!("the server heard {heard}");
        } else {
            let block = if name == "a" { seamline::join()? } else { seamline::join_with(&own)? };
            assert!(name == "a" || block.rank() == own.rank() as usize);
            // A message of the solver's own is under way during all of Seamline's.
            world.process_at_rank(2).send(&world.rank());
            couple(&block)?;
            block.finish()?;
        }
        assert!(!mpi::is_finalized());
        world.barrier();
        Ok(())
    });
    let case = case(2, &["a", "io", "b"], LINK) + "blocks.io.joins = false";
    for route in ["", "mpi"] {
        let outcome = job(&case, &[2, 3]).env("SEAMLINE_ROUTE", route).succeeds();
        assert_eq!(outcome.after("coupled ").count(), 5);
        assert_eq!(outcome.after("the server heard").collect::<Vec<_>>(), ["13"]);
    }
}

#[test]
fn a_communicator_of_other_ranks_is_refused() {
    program(|| {
        let universe = mpi::initialize().expect("not yet initialised");
        couple(&seamline::join_with(&universe.world())?)
    });
    job(&case(1, &["a", "b"], LINK), &[1, 1]).fails_with(&["communicator", "and no others"]);
}

#[test]
fn a_process_joins_only_once() {
    program(|| {
        let block = seamline::join()?;
        run_out(&block)?;
        block.finish()?;
        seamline::join().map(drop)
    });
    job(&case(1, &["a"], ""), &[1]).fails_with(&["MPI has been finalised"]);
}

/// Starts these blocks without the launcher. Returns whether the job succeeded, and its output.
fn own_mpiexec(blocks: &[(&str, usize)]) -> (bool, String) {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let path = folder.path().join("case.toml");
    let text = case(2, &["a", "b"], LINK).replace("SOLVER", "['unused']");
    std::fs::write(&path, text).expect("a scratch file");
    let mpiexec = std::env::var("SEAMLINE_MPIEXEC").ok().filter(|line| !line.trim().is_empty());
    let mut command = Command::new("timeout");
    command.arg("60").args(mpiexec.as_deref().unwrap_or("mpiexec").split_whitespace());
    for (n, (block, ranks)) in blocks.iter().enumerate() {
        command.args((n > 0).then_some(":")).args(["-n", &ranks.to_string(), "env"]);
        command.arg(format!("SEAMLINE_CASE={}", path.display()));
        command.arg(format!("SEAMLINE_BLOCK={block}"));
        command.arg(std::env::current_exe().expect("a test knows its path"));
        command.args([std::thread::current().name().expect("a name"), "--exact", "--nocapture"]);
    }
    // Open MPI's leave to run as root and on few cores, in the form that MPICH ignores.
    command.envs([
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
        ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ]);
    let output = command.stdin(Stdio::null()).output().expect("`timeout` runs");
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_ne!(output.status.code(), Some(124), "the job hung:\n{text}");
    (output.status.success(), text)
}

#[test]
fn a_users_own_mpiexec_line_works() {
    solver(couple);
    // Neither the order nor the rank counts are the case file's.
    let (success, text) = own_mpiexec(&[("b", 1), ("a", 2), ("b", 1)]);
    assert!(success, "{text}");
    for rank in ["a0", "a1", "b0", "b1"] {
        assert!(text.contains(&format!("coupled {rank}")), "{text}");
    }
    let (success, text) = own_mpiexec(&[("a", 1)]);
    assert!(!success && text.contains("no rank of this MPI job is block b"), "{text}");
}

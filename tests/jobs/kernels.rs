//! Every CUDA kernel compiles, which needs NVRTC but no GPU.

use seamline::{Argument, Centring, DataType, check_kernel, cuda};
use seamline_blocks::gpu::compile;
use seamline_mappings::sparse::rows_source;
use seamline_mappings::{moves_source, resample_source};
use seamline_tests::solver;

use crate::kit::{case, job, refused, run_out};

const TYPES: [DataType; 5] =
    [DataType::F64, DataType::F32, DataType::I64, DataType::I32, DataType::U8];

fn has_nvrtc() -> bool {
    let lack = compile("", 90, u32::MAX).err();
    lack.inspect(|lack| eprintln!("skipped: {lack}")).is_none()
}

#[test]
fn the_kernels_of_plans_compile_for_every_type() {
    if !has_nvrtc() {
        return;
    }
    let conversions = [(DataType::F64, DataType::F32), (DataType::F32, DataType::F64)];
    let pairs = TYPES.map(|same| (same, same)).into_iter().chain(conversions);
    let moves = pairs.flat_map(|types| [false, true].map(|adds| moves_source(types, adds)));
    let weighted = [DataType::F64, DataType::F32].into_iter().flat_map(|real| {
        [[true, false], [true, true], [false, true]].map(|flags| rows_source(real, flags))
    });
    let rows = weighted.chain(TYPES.map(|any| rows_source(any, [false; 2])));
    for source in moves.chain(TYPES.map(resample_source)).chain(rows) {
        assert!(compile(&source, 90, u32::MAX).unwrap().starts_with(b"\x7fELF"));
    }
}

#[test]
fn loops_compile_and_errors_point_at_the_users_line() {
    solver(|block| {
        let grid = block.grid([4, 4]).build()?;
        for data_type in TYPES {
            let field =
                block.field(&data_type.to_string(), &grid).centring(Centring::Faces).shape([2, 3]);
            seamline_blocks::check_own_kernels(&*field.build(data_type, None)?)?;
        }
        let u = block.field("u", &grid).components(2).allocate::<f64>()?;
        let arguments = [
            Argument::write("v", &u),
            Argument::value("n", 3),
            Argument::option("RATE", -0.1),
            Argument::option("ON", true),
            Argument::option("LEAST", i64::MIN),
        ];
        check_kernel(cuda! {"static_assert(RATE == -0.1 && ON); v(i, j, 1) = n;"}, &arguments)?;
        let options = cuda! {"#if !ON || LEAST != -9223372036854775807 - 1
            #error
            #endif
            v.any(i, int64_t(j), 0) = n < M_PI ? INFINITY : NAN;"};
        check_kernel(options, &arguments)?;
        let h = block.field("h", &grid).ghosts(2).allocate::<f64>()?;
        let stream = block.field("stream", &grid).allocate::<f64>()?;
        let flux = Argument::Prelude(cuda! {include_str!("../../examples/cubed-sphere/flux.cu")});
        check_kernel(
            cuda! {"inflow(h, stream, i, j);"},
            &[
                Argument::read("h", &h),
                Argument::read("stream", &stream),
                Argument::option("CELLS", 4),
                flux,
            ],
        )?;
        let body = cuda! {"v(i, j, 0) = 1;
        v(i, j, 1) = w;"};
        let check = |body, arguments: &[Argument<'_>]| {
            check_kernel(body, arguments).map_err(seamline::Error::from)
        };
        refused(
            check(body, &arguments),
            &format!("{}({}): error: identifier \"w\" is undefined", file!(), body.line + 1),
        );
        refused(check(cuda! {"v(i + 0.5, j, 0) = 1;"}, &arguments), "an index is an integer");
        refused(check(cuda! {"v(i, j) = 1;"}, &arguments), "one index for each axis");
        refused(
            check(cuda! {"v(i, j, 0) = 1;"}, &[Argument::read("v", &u)]),
            "must be a modifiable lvalue",
        );
        refused(check(body, &[Argument::read("i", &u)]), "cannot have an argument named \"i\"");
        refused(check(body, &[Argument::read("a; b", &u)]), "a name is a letter");
        refused(
            check(body, &[Argument::write("v", &u), Argument::Sum("s")]),
            "only reads its fields",
        );
        run_out(block)
    });
    if has_nvrtc() {
        job(&case(1, &["a"], ""), &[1]).succeeds();
    }
}

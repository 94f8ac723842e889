//! The figures in `docs/performance.md`, on the project's own simulator.
//!
//! `cargo bench` runs `lag`, `work`, `waits`, `process` and `overview`. `cargo bench -- NAME` runs one, or
//! `week` or `overview-tenfold`.
//! `cargo bench -- process BINARY` measures another build of cfntop.
//! `cargo bench -- peer SHAPE 'COMMAND STACK'` measures another tool on the same deployment.
//! `cargo bench -- app [BINARY]` compares `deploy` and `diff` with the CDK, and needs what
//! `tests/it/cdk_app.rs` says.

#![expect(
    clippy::cast_precision_loss,
    reason = "counts become floats to be averaged"
)]

mod app;
#[path = "../../tests/it/cdk_app.rs"]
mod cdk_app;
mod inputs;
mod lag;
#[path = "../../tests/it/large_app.rs"]
mod large_app;
mod measure;
mod overview;
mod process;
mod program;
#[path = "../../tests/it/screen.rs"]
mod screen;
#[path = "../../tests/it/server.rs"]
mod server;
mod waits;
mod week;
mod work;

use process::CFNTOP;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let words: Vec<&str> = arguments
        .iter()
        .map(String::as_str)
        .filter(|word| *word != "--bench")
        .collect();
    match words[..] {
        [] => {
            lag::run();
            work::run();
            waits::run(&waits::SIZES, "");
            process::run(CFNTOP);
            overview::run();
        }
        ["lag"] => lag::run(),
        ["work"] => work::run(),
        ["waits"] => waits::run(&waits::SIZES, ""),
        ["waits", size, ref case @ ..] => {
            let size = size.parse().expect("a size is a number");
            waits::run(&[size], case.first().unwrap_or(&""));
        }
        ["process"] => process::run(CFNTOP),
        ["process", binary] => process::run(binary),
        ["overview"] => overview::run(),
        ["overview-tenfold"] => overview::run_tenfold(),
        ["app"] => app::run(CFNTOP.as_ref()),
        ["app", binary] => app::run(binary.as_ref()),
        ["week"] => week::run(),
        ["peer", shape, command] => process::follow(shape, command),
        _ => panic!(
            "expected lag, work, waits [SIZE [CASE]], process [BINARY], overview, overview-tenfold, week, \
             app [BINARY], or peer SHAPE COMMAND"
        ),
    }
}

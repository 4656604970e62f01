//! The short commands, beside `outrider --version`.

use crate::assert_has;
use crate::rig::{REPO, Rig, finish, text};
use crate::stack::{published, settle, submission, succeed};
use crate::table::{Samples, Table, Target, Unit};

const ROUNDS: usize = 15;
const MS: Unit = Unit {
    name: "ms",
    decimals: 1,
};

pub async fn measure(rig: &Rig, table: &mut Table) {
    let [mut version, mut list, mut show, mut trigger, mut up] = <[Samples; 5]>::default();
    for _ in 0..ROUNDS {
        let submit = async { finish(submission(rig, "trigger", REPO).spawn().unwrap()).await };
        let submitted = trigger.time(submit).await.json();
        let id = text(&submitted["run_id"]);
        succeed(rig, &["runs", "logs", "--follow", id]).await;
        let ended = succeed(rig, &["runs", "show", id, "--json"]).await;
        published(rig, REPO, &ended);
        settle(rig).await;

        version.time(succeed(rig, &["--version"])).await;
        assert_has!(list.time(succeed(rig, &["runs", "list"])).await.stdout, id);
        let shown = show.time(succeed(rig, &["runs", "show", id])).await;
        assert_has!(shown.stdout, "pr_opened_brief");
    }
    let mut version_while_down = Samples::default();
    for _ in 0..ROUNDS {
        assert_has!(succeed(rig, &["down"]).await.stdout, "Stopped.");
        version_while_down.time(succeed(rig, &["--version"])).await;
        assert_has!(up.time(succeed(rig, &["up"])).await.stdout, "Ready.");
    }
    for (label, command, floor) in [
        ("Command: runs list", list, &version),
        ("Command: runs show", show, &version),
        ("Command: trigger", trigger, &version),
        ("Command: up, from stopped", up, &version_while_down),
    ] {
        table.row(label, command.median(), floor.median(), MS, Target::None);
    }
}

//! What the agent is told about the repository and its tools.

use outrider_fake_github::{Fault, Method, USER_LOGIN};

use crate::assert_has;
use crate::rig::projects::plain_python;
use crate::rig::*;

fn last_opening_prompt(rig: &Rig) -> String {
    let requests = rig.model.requests();
    let last = requests.iter().rfind(|request| request.has_tool("Bash"));
    last.unwrap().prompt()
}

#[tokio::test]
async fn the_agent_gets_conventions_history_and_code_search() {
    let search = "ast-grep run -l python -p 'def greet($$$)'";
    let script = Script::of(&[ACK, EDIT, search, "head -qn 2 .remyx-recommendation/*.md"]);
    let token = token_shaped();
    let rig = Rig::with_repo(script, |repo| {
        plain_python(repo);
        repo.commit(&[("REVIEW.md", "Greetings are in lower case.\n")]);
    })
    .await;
    let github = &rig.github;
    github.seed_merged_pull(REPO, USER_LOGIN, "Greet by name", &format!("Used {token}"));
    github.seed_discussion(
        REPO,
        "Ideas",
        "A farewell for the greeter",
        "Keep it short.",
    );
    rig.run(&[]).await.ended("pr_opened_brief", 0);

    let prompt = last_opening_prompt(&rig);
    assert_has!(prompt, "in lower case", "Greet by name", "Keep it short.");
    assert_has!(prompt, "tests/test_core.py", "unittest", "ast-grep");
    assert!(!prompt.contains(&token));
    let outputs = rig.command_outputs();
    assert_has!(outputs[2], "greeter/core.py:1:def greet(name):");
    assert_has!(outputs[3], "type: orientation", "type: environment");

    github.fail(Method::POST, "/graphql", 9, Fault::Status(502));
    let ran = rig.run(&["--enable-cocoindex", "false"]).await;
    ran.ended("pr_opened_brief", 0);
    let prompt = last_opening_prompt(&rig);
    assert!(prompt.contains("in lower case") && !prompt.contains("ast-grep"));
}

#[tokio::test]
async fn the_operators_notes_on_tools_win_over_the_repositorys() {
    let rig = Rig::with_repo(Script::honest(), |repo| {
        repo.commit(&[("ENVIRONMENT.md", "---\ntype: env\n---\nUse their-tool.\n")]);
    })
    .await;
    rig.run(&[]).await.ended("pr_opened_brief", 0);
    let prompt = last_opening_prompt(&rig);
    assert!(prompt.contains("Use their-tool.") && !prompt.contains("type: env"));

    rig.write("ENVIRONMENTS.md", "\u{feff}Use my-tool.\r\n");
    assert_has!(rig.run(&[]).await.stderr, "notes in ENVIRONMENTS.md");
    let prompt = last_opening_prompt(&rig);
    assert!(prompt.contains("Use my-tool.") && !prompt.contains("their-tool"));
}

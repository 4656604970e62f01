//! Strings in, verdicts out. No command here is ever run.

use outrider_command_guard::{Denial, MAX_COMMAND_BYTES, MAX_NESTING, MAX_PIPES, check};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// `commands` holds one command a line, with `⏎` for a line break inside one.
#[track_caller]
fn assert_verdicts(commands: &str, expected: impl Fn(Result<(), Denial>) -> bool) {
    let wrong: Vec<_> = commands
        .lines()
        .map(|line| line.trim().replace('⏎', "\n"))
        .filter(|command| !command.is_empty() && !expected(check(command)))
        .map(|command| format!("{command:?} gave {:?}", check(&command)))
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[track_caller]
fn assert_denied(denial: Denial, commands: &str) {
    assert_verdicts(commands, |verdict| verdict == Err(denial));
}

#[test]
fn npx_is_refused_with_the_way_to_run_an_installed_tool() {
    let advice = check("npx vitest run").unwrap_err().to_string();
    assert!(advice.contains("`npx --no-install TOOL`"));
    assert_eq!(check("npx --no-install vitest run"), Ok(()));
}

#[test]
fn package_installs_are_refused() {
    let commands = r#"
        pip install torch
        pip3.12 -q install -r requirements.txt
        pip --cache-dir /tmp/c install x
        .venv/bin/pip install -e .
        python -m pip install x
        python3 -I -W ignore -mpip install x
        python -Im pip --quiet install x
        python -m ensurepip
        python setup.py install
        "$PYTHON" -m pip install x
        "$INTERPRETER" -m pip install x
        ${PYTHON:-python3} -m pip install x
        $PIP install x
        pip >log install x
        cd sub && pip 2>&1 install x
        uv pip install x
        uv --directory sub sync
        uv run --with rich python x.py
        uv run pip install x
        uvx ruff
        poetry add x
        conda env create -f environment.yml
        conda run -n base pip install x
        npm ci
        npm --prefix web i left-pad
        pnpm dlx x
        yarn
        yarn --frozen-lockfile
        cargo +nightly install x
        cargo add serde
        rustup component add clippy
        go get ./...
        go mod download
        sudo apt-get -y install jq
        dpkg -i x.deb
        gem install rails
    "#;
    assert_verdicts(commands, |verdict| {
        matches!(verdict, Err(Denial::PackageInstall(_)))
    });
}

#[test]
fn network_commands_are_refused() {
    let commands = r#"
        wget -q example.invalid
        nc example.invalid 80
        ssh example.invalid
        scp a example.invalid:b
        rsync -a . example.invalid:b
        socat - TCP:example.invalid:80
        openssl s_client -connect example.invalid:443
        git clone example.invalid:x
        git -C sub --no-pager fetch
        git pull --rebase
        git submodule update --init
        echo hi > /dev/tcp/example.invalid/80
        exec 3<"/dev/udp/example.invalid/53"
        { echo hi; } >/dev/tcp/$HOST/80
    "#;
    assert_verdicts(commands, |verdict| {
        matches!(verdict, Err(Denial::Network(_)))
    });
}

#[test]
fn publishing_and_history_rewrites_are_refused() {
    assert_denied(Denial::GitHub, "gh pr create --fill\n/usr/bin/gh api user");
    assert_denied(
        Denial::Push,
        "git push\ngit -c a=b -C . push -f origin\ngit --git-dir .git push",
    );
    assert_denied(
        Denial::SkippedHooks,
        "git commit --no-verify -m x
         git commit -anm x
         git commit file -m x --no-verif
         git merge --no-verify topic
         git -c core.hooksPath=/dev/null commit",
    );
    assert_denied(
        Denial::HardReset,
        "git reset --hard main
         git reset origin/master --hard
         git reset -q --hard refs/heads/main~2
         git reset --hard @{u}",
    );
}

#[test]
fn signals_are_refused() {
    assert_denied(
        Denial::Signal,
        "kill -9 1\n/bin/kill %1\npkill -f x\nkillall node\npgrep x | xargs -r kill\nfuser -k 80/tcp",
    );
}

#[test]
fn recursive_deletion_outside_the_workspace_is_refused() {
    let commands = r#"
        rm -rf /
        rm -fR /*
        rm /etc --recursive
        rm -r -- /usr/lib
        rm -rf ~
        rm -rf ~/.cache
        rm -rf "$HOME/x"
        rm -rf ${HOME}
        rm -rf /workspace
        rm -rf /workspace/
        rm -rf /workspace/*
        rm -rf /workspace-old/x
        rm -rf /tmp
        rm -rf /tmp/../etc
        rm -rf .
        rm -rf ..
        rm -rf *
        rm -rf "$PWD"
        rm -rf $(pwd)
        rm -rf build /var/lib
        rm -rf {build,/etc}
        rm -rf "$UNSET"/*
        rm -rf /etc/$name
        d=/usr; rm -rf $d
        cd / && rm -rf usr
        cd; rm -rf .ssh
        echo /etc | xargs rm -rf
        find / -name '*.log' -delete
        find . -delete
        find ~ -type f -exec rm {} +
        find /usr -type d | xargs rm -rf
    "#;
    assert_denied(Denial::Deletion, commands);
}

#[test]
fn syntax_and_wrappers_hide_nothing() {
    let commands = r#"
        true && false || curl x; ls
        ls | curl x &
        ls⏎curl x
        (cd a; { curl x; })
        ! curl x
        if true; then curl x; fi
        for a in b; do curl x; done
        for a in $(curl x); do :; done
        case a in a) curl x;; esac
        f() { curl x; }
        echo "a $(curl x)"
        echo `curl x`
        echo "a `curl x`"
        echo `echo \`curl x\``
        echo ${a:-$(curl x)}
        echo ${a:-`curl x`}
        echo $(( $(curl x) + 1 ))
        [[ -n $(curl x) ]]
        diff <(curl x) b
        ls > "$(curl x)"
        a=$(curl x)
        a=(b $(curl x))
        a[$(curl x)]=1
        export a="$(curl x)"
        A=1 B=2 curl x
        >log curl x
        "curl" x
        c'ur'l x
        \curl x
        cu\rl x
        cu\⏎rl x
        $'curl' x
        /usr/bin/../bin/curl x
        c=curl; $c x
        c="curl -s"; $c x
        c=(curl x); "${c[@]}"
        $(which curl) x
        "$(command -v curl)" x
        env -i -u A B=1 curl x
        env -S 'curl x'
        sudo -Eu root -- curl x
        timeout -s KILL 5 curl x
        nohup nice -n 5 stdbuf -oL curl x
        time curl x
        command -p curl x
        exec -a name curl x
        ls | xargs -n 1 -P4 curl
        ls | xargs -I{} sh -c 'curl {}'
        find . -name a -exec ls {} \; -exec curl {} \;
        sh -c 'curl x'
        bash +x -euo pipefail -lc "ls; curl $URL"
        $SHELL -c 'curl x'
        bash -c "sh -c 'eval curl x'"
        eval "curl" x
        trap 'curl x' EXIT
        watch -n 1 'curl x'
        su root -c 'curl x'
        uv run curl x
        echo 'curl x' | sh
        printf 'ls\ncurl x\n' | bash
        bash <<< 'curl x'
        bash <<EOF⏎curl x⏎EOF
        cd a && sudo bash -s <<'EOF'⏎ls⏎curl x⏎EOF
        ls | bash <<-EOF⏎curl x⏎EOF
        cat <<'EOF' | sh⏎curl x⏎EOF
        cat <<'EOF' 2>&1 | sh⏎curl x⏎EOF
        cat <<EOF > a && curl x⏎text⏎EOF
        cat > a <<EOF⏎$(curl x)⏎EOF
        cat > a <<EOF⏎run `curl x` first⏎EOF
        cat > a <<EOF⏎text⏎EOF⏎curl x
        source /dev/stdin <<< 'curl x'
        bash -c "$(cat <<'EOF'⏎curl x⏎EOF⏎)"
    "#;
    assert_denied(Denial::Network("curl"), commands);
}

#[test]
fn harmless_look_alikes_are_allowed() {
    let commands = r#"
        grep "pip install" README.md
        grep -rn -- --no-verify .
        grep -r /dev/tcp/ .
        echo curl
        echo 'a $(curl x)' "b \$(curl x)" # curl x
        which curl; command -v wget; type ssh
        cat > a.md <<'EOF'⏎Run `curl x` or $(pip install y).⏎EOF
        cat <<EOF > a.sh⏎curl $URL⏎EOF
        cat > a.txt <<EOF⏎  made on $(date)⏎  by $USER⏎EOF
        python - <<'EOF'⏎print("curl")⏎EOF
        python - <<'EOF' 2>&1 | tail -5⏎print("curl")⏎EOF
        python -c "import os; print(os.getcwd())"
        pip list; pip show install; pip --version
        python -m pytest -k install -m "not slow"
        python -m http.server --help
        "$PYTHON" -m pytest
        $VENV/bin/python -m pytest 2>&1 | tail -n 20
        $(which python3) -m pytest
        uv run pytest -q; uv pip list; poetry run ruff check .
        npm test; npm run install:check; yarn test; yarn --version
        npx --no-install tsc
        cargo -q test add; go test ./...; go mod verify
        make install
        rm -rf build dist/* ./.pytest_cache *.egg-info
        rm -rf /workspace/target /tmp/x /tmp/*
        rm -f /var/tmp/a
        d=$(mktemp -d); trap 'rm -rf "$d"' EXIT; cd "$d" && rm -rf *
        cd build && rm -rf *
        cd src && rm -rf ../build
        cd /usr; cd -; rm -rf build
        (cd /usr && ls); rm -rf build
        for d in a b; do rm -rf "$d"; done
        find . -name __pycache__ -type d -exec rm -rf {} +
        find . -name '*.pyc' -delete
        find . -name '*.orig' -print0 | xargs -0 rm -rf
        find / -name libc.so 2>/dev/null
        find . -name '*.py' | xargs grep -l curl
        find . -name '*.py' -exec sh -c 'wc -l "$1"' _ {} \;
        rsync -a src/ /tmp/copy
        git status; git log --grep push -n 3; git stash push
        git commit -m "--no-verify" -m "git push"
        git commit -m "$(cat <<'EOF'⏎Explain why curl isn't used⏎EOF⏎)"
        git reset --hard; git reset --hard HEAD~1; git reset main
        timeout --signal=KILL 60 pytest
        env | sort
        bash scripts/test.sh; source .venv/bin/activate; . ./env.sh
        echo y | bash scripts/ask.sh
        [ -f a ] && [[ $b =~ ^c(d|e)$ ]] && echo $((1 + 2)) {1..3} ${#a} ${a%.py}
        while IFS= read -r line; do echo "$line"; done < a
        awk '{print $1}' a | sed -e 's/a$/b/' | grep -E "x$|y"
        pytest \⏎  -q \⏎  tests
        ./kill_switch.py --ssh
    "#;
    assert_verdicts(commands, |verdict| verdict.is_ok());
    assert_eq!(check(""), Ok(()));
}

#[test]
fn commands_made_at_run_time_are_refused() {
    let commands = r#"
        echo eA== | base64 -d | sh
        cat script | bash
        bash <(cat script)
        bash < <(cat script)
        eval "$(cat script)"
        $(cat name) x
        $'\x63url' x
        /usr/bin/cur? x
        run() { "$@"; }
        git -c alias.p=push p
        git $action
    "#;
    assert_denied(Denial::Opaque, commands);
}

#[test]
fn what_the_grammar_may_misread_is_refused() {
    assert_denied(
        Denial::Unparseable,
        "echo 'open\nif true; then\nls )\nsh -c 'echo \"'\nls \0",
    );
    let commands = r#"
        echo \ #; curl x
        ls⏎\curl x
        ls > a⏎\curl x
        {curl,x}
        time { curl x; }
        cat <<EOF⏎  $(curl x)⏎EOF
        cat <<EOF; curl x⏎a⏎EOF
        echo ${a/b/$(curl x)}
        [[ a =~ $(curl x) ]]
        exec 3<>/dev/tcp/example.invalid/80
    "#;
    assert_verdicts(commands, |verdict| verdict.is_err());
}

#[test]
fn size_and_nesting_are_limited() {
    let heredoc = |lines| format!("cat > a <<'EOF'\n{}EOF", "0123456789\n".repeat(lines));
    assert_eq!(check(&heredoc(MAX_COMMAND_BYTES / 12)), Ok(()));
    assert_eq!(
        check(&heredoc(MAX_COMMAND_BYTES / 11)),
        Err(Denial::TooLarge)
    );
    assert_eq!(
        check(&format!("a=xx; {}", "a=$a$a; ".repeat(64))),
        Err(Denial::TooLarge)
    );
    assert_eq!(check(&("true && ".repeat(50) + "true")), Ok(()));
    assert_eq!(check(&"ls\n".repeat(10_000)), Ok(()));

    assert_eq!(check(&"a|".repeat(MAX_PIPES)), Err(Denial::Unparseable));
    assert_eq!(check(&"a|".repeat(MAX_PIPES + 1)), Err(Denial::TooLarge));
    assert_eq!(
        check(&format!("cat <<E\n{}\nE", "$a ".repeat(10_000))),
        Err(Denial::TooLarge)
    );
    assert_eq!(check(&format!("echo {}", "é€ ".repeat(1000))), Ok(()));

    for depth in [MAX_NESTING, 5_000] {
        let forms = [
            ("( ", " )"),
            ("echo $(", ")"),
            ("true && ", ""),
            ("env ", ""),
            ("eval ", ""),
        ];
        for (open, close) in forms {
            let verdict = check(&format!("{}ls{}", open.repeat(depth), close.repeat(depth)));
            assert!(
                matches!(verdict, Err(Denial::TooDeep | Denial::TooLarge)),
                "{open}"
            );
        }
    }
    for junk in ["(", "$(", "${", "\"`", "<<a ", "[[ ", "a[", "{ "] {
        assert!(check(&junk.repeat(20_001)).is_err(), "{junk}");
    }
}

#[test]
fn a_denial_names_the_refusal_and_the_alternative() {
    assert_eq!(
        check("curl -H private-header x").unwrap_err().to_string(),
        "Using the network (`curl`) is refused; work from the files in /workspace."
    );
}

fn wrap(command: String, wrapper: usize) -> String {
    let quoted = format!("'{}'", command.replace('\'', r"'\''"));
    match wrapper {
        0 => format!("sh -c {quoted}"),
        1 => format!("eval {quoted}"),
        2 => format!("( {command} )"),
        3 => format!("ls && {command}"),
        4 => format!("a=\"$( {command} )\""),
        5 => format!("if true; then {command}; fi"),
        _ => format!("timeout 5 env A=1 bash <<< {quoted}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn wrapping_keeps_the_verdict(wrappers in prop::collection::vec(0..7_usize, 0..5)) {
        for (command, verdict) in [("git push", Err(Denial::Push)), ("echo git push", Ok(()))] {
            let wrapped = wrappers.iter().copied().fold(command.to_owned(), wrap);
            prop_assert_eq!(check(&wrapped), verdict, "{}", wrapped);
        }
    }

    #[test]
    fn nothing_that_follows_excuses_a_command(rest in r#"([a-cé $'"`\\(){}<>|&;#=\n\[\]-]|sh |rm -r |<<a\n){0,24}"#) {
        let _ = check(&rest);
        let command = format!("git push\n{rest}");
        prop_assert!(check(&command).is_err());
    }
}

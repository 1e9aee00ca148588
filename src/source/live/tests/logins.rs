use super::*;

fn accept_only(rig: &Rig, token: &'static str) {
    rig.server.script(always(move |it| !it.has(&format!("bearer {token}")), Answer::Status(401)));
}

#[test]
fn a_server_url_may_have_a_path_and_lie_behind_a_proxy() {
    let rig = Rig::new(CLUSTER);
    let proxy = format!("http://{}", rig.server.address);
    rig.configure(json!({"server": format!("{proxy}/k8s/c-1"), "proxy-url": proxy}), json!({}));
    assert_eq!(pods(&rig.load().unwrap()), ALL_PODS);
    assert_eq!(rig.server.requests(|it| it.lists("/k8s/c-1/api/v1/pods")).len(), 1);
    assert!(!rig.server.requests(|it| it.0.starts_with("connect")).is_empty());
}

#[test]
fn flags_override_the_kubeconfig() {
    let mut rig = Rig::new(CLUSTER);
    rig.write("config", "");
    rig.options.server = Some(format!("http://{}", rig.server.address));
    rig.options.token = Some("typed".into());
    rig.options.impersonate_groups = vec!["ops".into()];
    assert_eq!(rig.failure(), "--as-group needs --as");
    rig.options.impersonate = Some("jo".into());
    rig.load().unwrap();
    let headers = ["bearer typed", "impersonate-user: jo", "impersonate-group: ops"];
    assert!(
        rig.server.requests(|_| true).iter().all(|it| headers.iter().all(|header| it.has(header)))
    );
}

#[test]
fn a_name_that_the_kubeconfig_lacks_is_a_usage_error() {
    let mut rig = Rig::new(CLUSTER);
    assert_eq!(rig.options.contexts().unwrap(), ["prod"]);
    rig.options.user = Some("admin".into());
    assert_eq!(rig.failure(), "the kubeconfig has no user admin; it has u");
    rig.options.context = Some("prdo".into());
    assert_eq!(rig.failure(), "the kubeconfig has no context prdo; did you mean prod?");
    assert!(rig.load().unwrap_err().is_usage());
}

#[test]
fn a_broken_kubeconfig_is_named_and_not_quoted() {
    let rig = Rig::new(CLUSTER);
    let path = rig.write("config", "users:\n- name: u\n  user: {token: hunter2\nclusters: []\n");
    let failure = rig.failure();
    assert!(
        failure.contains(path.to_str().unwrap())
            && failure.contains("line")
            && !failure.contains("hunter2"),
        "{failure}"
    );
}

#[test]
fn a_rejected_token_fails_a_command() {
    let rig = Rig::new(CLUSTER);
    accept_only(&rig, "second");
    assert!(rig.failure().ends_with("(401), which may have expired; log in again"));
}

#[test]
fn a_feed_picks_up_a_token_that_was_renewed_elsewhere() {
    let rig = Rig::new(CLUSTER);
    let watcher = rig.watch();
    watcher.until_live_with(ALL_PODS);
    accept_only(&rig, "second");
    rig.server.break_watches();
    watcher.until_retrying("401");
    rig.write("token", "second\n");
    rig.configure(json!({}), json!({"tokenFile": "token"}));
    watcher.until_live_with(ALL_PODS);
}

#[cfg(unix)]
mod plugins {
    use super::*;

    const ISSUE: &str = r#"echo run >> runs; echo "{\"status\": {\"token\": \"$(cat token)\"}}""#;

    fn with_plugin(script: &str, mode: &str) -> Rig {
        let rig = Rig::new(CLUSTER);
        let exec = json!({
            "command": "sh",
            "args": ["-c", format!("cd \"$FOLDER\"; {script}")],
            "env": [{"name": "FOLDER", "value": rig.folder.path()}],
            "interactiveMode": mode,
        });
        rig.configure(json!({}), json!({"exec": exec}));
        rig.write("token", "first");
        rig
    }

    fn runs(rig: &Rig) -> usize {
        std::fs::read_to_string(rig.folder.path().join("runs")).unwrap().lines().count()
    }

    /// As from within the UI, so that it is the same whether or not the tests have a terminal.
    fn refusal(rig: &Rig) -> String {
        Connection::open_context(&rig.options, "prod").err().unwrap().to_string()
    }

    #[test]
    fn a_plugin_runs_once_and_once_more_when_its_token_is_rejected() {
        let rig = with_plugin(ISSUE, "Never");
        accept_only(&rig, "first");
        let watcher = rig.watch();
        watcher.until_live_with(ALL_PODS);
        assert_eq!(runs(&rig), 1);

        rig.write("token", "second");
        accept_only(&rig, "second");
        rig.server.break_watches();
        rig.server.put("[{kind: Pod, metadata: {namespace: x, name: new}}]");
        watcher.until_live_with(&format!("{ALL_PODS} x/new"));
        assert_eq!(runs(&rig), 2);
    }

    #[test]
    fn a_plugin_that_fails_later_shows_in_the_health() {
        let rig = with_plugin(
            &format!("test -e off && {{ echo SSO ended >&2; exit 1; }}; {ISSUE}"),
            "Never",
        );
        let watcher = rig.watch();
        watcher.until_live_with(ALL_PODS);
        let switch = rig.write("off", "");
        rig.write("token", "second");
        accept_only(&rig, "second");
        rig.server.break_watches();
        watcher.until_retrying("SSO ended");
        std::fs::remove_file(switch).unwrap();
        watcher.until_live_with(ALL_PODS);
    }

    #[test]
    fn a_plugin_that_cannot_serve_says_why() {
        for (script, mode, expected) in [
            ("echo no profile >&2; exit 2", "Never", "sh failed (exit status: 2). no profile"),
            ("read code || exit 1", "IfAvailable", "sh failed (exit status: 1)"),
            (ISSUE, "Always", "sh wants input; start whynode again on a terminal"),
            ("echo hunter2", "Never", "sh did not print an ExecCredential"),
            ("exec sleep 60", "Never", "sh gave no answer in 2s, and may be waiting for input"),
        ] {
            let refusal = refusal(&with_plugin(script, mode).impatient());
            assert!(refusal.ends_with(expected), "{refusal}");
        }
    }

    #[test]
    fn a_missing_plugin_gives_its_install_hint() {
        let rig = Rig::new(CLUSTER);
        rig.configure(
            json!({}),
            json!({"exec": {"command": "./absent", "installHint": "Install\nit."}}),
        );
        assert!(refusal(&rig).ends_with(". Install it"));
    }
}

use super::*;

fn accept_only(rig: &Rig, token: &'static str) {
    rig.server.script(always(move |it| !it.has(&format!("bearer {token}")), Answer::Status(401)));
}

#[test]
fn flags_override_the_kubeconfig() {
    let mut rig = Rig::secure();
    rig.write("config", "");
    rig.options.server = rig.https.as_ref().unwrap().url();
    rig.options.certificate_authority = rig.folder.path().join("ca.crt");
    rig.options.token = "typed".into();
    rig.options.as_groups = vec!["ops".into()];
    assert_eq!(rig.failure(), "--as-group needs --as");
    (rig.options.as_user, rig.options.as_uid) = ("jo".into(), "7".into());
    rig.options.as_user_extra = vec![("a.io/team".into(), "x".into())];
    rig.expect_header("authorization: bearer typed", true);
    for header in ["user: jo", "uid: 7", "group: ops", "extra-a.io%2fteam: x"] {
        rig.expect_header(&format!("impersonate-{header}"), true);
    }
    rig.options.disable_compression = true;
    rig.expect_header("gzip", false);
}

#[test]
fn no_credentials_go_over_plain_http() {
    let mut rig = Rig::new(CLUSTER);
    let address = rig.server.address;
    for user in [
        json!({"token": "t"}),
        json!({"username": "jo", "password": "p"}),
        json!({"exec": {"command": "never-run"}}),
        json!({"auth-provider": {"name": "oidc"}}),
    ] {
        for server in [format!("http://jo:p@{address}"), address.to_string()] {
            rig.configure(json!({"server": server}), user.clone());
            rig.expect_header("authorization", false);
        }
    }
    rig.options.token = "typed".into();
    rig.expect_header("authorization", false);
}

#[test]
fn credentials_rank_as_in_client_go() {
    let rig = Rig::secure();
    rig.write("token", "filed\n");
    for (user, header) in [
        (json!({"token": "t", "tokenFile": "token"}), "bearer filed"),
        (json!({"token": "t", "tokenFile": "absent"}), "bearer t"),
        (json!({"token": "t", "exec": {"command": "never-run"}}), "bearer t"),
        (json!({"username": "jo", "password": 1234}), "basic am86MTIzNA=="),
    ] {
        rig.configure(json!({}), user);
        rig.expect_header(header, true);
    }
}

#[test]
fn a_pod_uses_its_service_account_and_follows_its_token() {
    let mut rig = Rig::secure();
    rig.options.kubeconfig = PathBuf::new();
    rig.options.environment.account_folder = Some(rig.folder.path().into());
    rig.set("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    rig.set("KUBERNETES_SERVICE_PORT", rig.https.as_ref().unwrap().address.port().to_string());
    assert!(!rig.options.has_credentials());
    rig.write("token", "first");
    rig.write("namespace", "tools\n");
    assert!(rig.options.has_credentials());
    assert_eq!(Connection::open(&rig.options).unwrap().namespace(), "tools");
    accept_only(&rig, "first");
    let watcher = rig.watch();
    watcher.until_live_with(ALL_PODS);
    rig.write("token", "second");
    accept_only(&rig, "second");
    rig.server.break_watches();
    rig.server.put("[{kind: Pod, metadata: {namespace: x, name: new}}]");
    watcher.until_live_with(&format!("{ALL_PODS} x/new"));
}

#[test]
fn a_name_that_the_kubeconfig_lacks_is_a_usage_error() {
    let mut rig = Rig::secure();
    assert_eq!(rig.options.contexts().unwrap(), ["prod"]);
    rig.options.user = "admin".into();
    assert_eq!(rig.failure(), "the kubeconfig has no user admin; it has u");
    rig.options.context = "prdo".into();
    assert_eq!(rig.failure(), "the kubeconfig has no context prdo; did you mean prod?");
    assert!(rig.load().unwrap_err().is_usage());
}

#[test]
fn a_broken_kubeconfig_is_named_and_not_quoted() {
    let rig = Rig::secure();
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
    let rig = Rig::secure();
    accept_only(&rig, "second");
    assert!(rig.failure().ends_with("(401), which may have expired; log in again"));
}

#[test]
fn a_feed_picks_up_a_token_that_was_renewed_elsewhere() {
    let rig = Rig::secure();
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
        let rig = Rig::secure();
        let exec = json!({
            "command": "sh",
            "args": ["-c", format!("cd \"$FOLDER\"; {script}")],
            "env": [{"name": "FOLDER", "value": rig.folder.path()}],
            "interactiveMode": mode,
        });
        rig.configure(json!({}), json!({"exec": exec, "token": ""}));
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
    fn kuberc_decides_whether_a_plugin_runs() {
        let sh = std::process::Command::new("sh").args(["-c", "command -v sh"]).output().unwrap();
        let by_path = format!("[{{command: {}}}]", String::from_utf8(sh.stdout).unwrap().trim());
        for (policy, list, is_run) in [
            ("''", "null", true),
            ("AllowAll", "null", true),
            ("Allowlist", "[{name: cat}, {name: sh}]", true),
            ("Allowlist", &by_path, true),
            ("DenyAll", "null", false),
            ("Allowlist", "[{name: cat}, {name: /elsewhere/sh}]", false),
            ("Allowlist", "null", false),
            ("AllowAll", "[{name: sh}]", false),
            ("denyall", "null", false),
            ("[", "", false),
        ] {
            let mut rig = with_plugin(ISSUE, "Never");
            rig.options.environment.kube_folder = Some(rig.folder.path().into());
            let text =
                format!("credentialPluginPolicy: {policy}\ncredentialPluginAllowlist: {list}");
            rig.write("kuberc", &text);
            if !is_run {
                assert!(refusal(&rig).contains("kuberc"), "{text}");
                assert!(!rig.folder.path().join("runs").exists());
                rig.set("KUBERC", "off");
            }
            Connection::open_context(&rig.options, "prod").unwrap();
            assert_eq!(runs(&rig), 1, "{text}");
        }
    }

    #[test]
    fn a_missing_plugin_gives_its_install_hint() {
        let rig = Rig::secure();
        rig.configure(
            json!({}),
            json!({"exec": {"command": "./absent", "installHint": "Install\nit."}}),
        );
        assert!(refusal(&rig).ends_with(". Install it"));
    }
}

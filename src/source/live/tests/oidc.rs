//! The `oidc` provider, against an issuer that takes each refresh token once.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::*;

fn id_token(expires: u64) -> String {
    format!("e30.{}.x", URL_SAFE_NO_PAD.encode(json!({"exp": expires}).to_string()))
}

struct Login {
    rig: Rig,
    /// The refresh token that the issuer would take.
    valid: Arc<Mutex<String>>,
    /// The second file of `KUBECONFIG`, and the first to define the user.
    file: PathBuf,
    text: String,
}

impl Login {
    fn new(issued: Option<String>) -> Self {
        let (mut rig, root) = (Rig::secure(), Authority::new(|_| {}));
        let valid = Arc::new(Mutex::new("r1".to_owned()));
        let shared = valid.clone();
        let issuer = Https::start(&root.issue(|_| {}), move |request, client| {
            let mut valid = shared.lock().unwrap();
            let host = request.lines().find_map(|it| it.strip_prefix("host: ")).unwrap();
            let (code, body) = if request.starts_with("GET /.well-known/openid-configuration ") {
                (200, json!({"token_endpoint": format!("https://{host}/token")}))
            } else if request.ends_with(&format!("refresh_token={valid}&client_id=k8s")) {
                valid.push('1');
                (200, json!({"id_token": issued, "refresh_token": *valid}))
            } else {
                (400, json!({"error": "invalid_grant"}))
            };
            write!(client, "HTTP/1.1 {code} X\r\nconnection: close\r\n\r\n{body}")
        });
        let text = format!(
            "users: # mine\n- name: u\n  user:\n    auth-provider:\n      name: oidc\n      config:\n        \
             client-id: k8s\n        id-token: \"{}\"\n        refresh-token: \"r1\"\n        \
             idp-issuer-url: {}\n        idp-certificate-authority: {}\n",
            id_token(1),
            issuer.url(),
            rig.write("idp.crt", &root.pem()).display()
        );
        let file = rig.write("users", &text);
        let files =
            [rig.write("empty", ""), file.clone(), std::mem::take(&mut rig.options.kubeconfig)];
        rig.set("KUBECONFIG", std::env::join_paths(files).unwrap());
        Self { rig, valid, file, text }
    }

    fn saved(&self) -> String {
        fs::read_to_string(&self.file).unwrap()
    }

    #[track_caller]
    fn expect_unspent(&self, reason: &str) {
        let (before, failure) = (self.saved(), self.rig.failure());
        assert!(failure.contains(reason), "{failure}");
        assert_eq!((self.valid.lock().unwrap().as_str(), self.saved()), ("r1", before));
    }
}

#[test]
fn runs_side_by_side_spend_one_token_and_save_the_next() {
    let fresh = id_token(1 << 33);
    let login = Login::new(Some(fresh.clone()));
    std::thread::scope(|scope| {
        for _ in 0..if cfg!(unix) { 3 } else { 1 } {
            scope.spawn(|| Connection::open(&login.rig.options).unwrap());
        }
    });
    login.rig.expect_header(&format!("bearer {fresh}"), true);
    assert_eq!(*login.valid.lock().unwrap(), "r11");
    assert_eq!(
        login.saved(),
        login.text.replace("\"r1\"", "\"r11\"").replace(&id_token(1), &fresh)
    );
    assert!(!login.file.with_extension("lock").exists());
}

#[test]
fn the_next_token_is_saved_even_without_an_id_token() {
    let login = Login::new(None);
    assert!(login.rig.failure().ends_with("has no id_token"));
    assert!(login.saved().contains("refresh-token: \"r11\""));
}

#[test]
fn a_token_that_could_not_be_saved_is_not_spent() {
    let login = Login::new(Some(id_token(1 << 33)));
    let lock = login.rig.write("users.lock", "");
    login.expect_unspent("users.lock exists");
    fs::remove_file(lock).unwrap();

    fs::write(&login.file, login.text.replace("https://", "http://")).unwrap();
    login.expect_unspent("not an https URL");

    fs::write(&login.file, &login.text).unwrap();
    let mut permissions = fs::metadata(&login.file).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&login.file, permissions).unwrap();
    login.expect_unspent("read-only");
}

#[cfg(unix)]
#[test]
fn saving_keeps_a_symlink_and_the_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let login = Login::new(Some(id_token(1 << 33)));
    let real = login.file.with_file_name("real");
    fs::hard_link(&login.file, &real).unwrap();
    login.expect_unspent("hard link");

    fs::remove_file(&login.file).unwrap();
    symlink("real", &login.file).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    login.rig.load().unwrap();
    assert!(login.file.is_symlink() && login.saved().contains("r11"));
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}

//! Writes renewed OIDC tokens into a kubeconfig, and changes no other byte of it.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::Path,
    thread,
    time::{Duration, Instant},
};

use regex::Regex;
use serde_json::Value;
use tempfile::TempPath;

use super::{
    error::SaveObstacle,
    kubeconfig::{Origin, parse_documents},
};

/// kubectl holds its lock for a few milliseconds.
const LOCK_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    pub id: &'a str,
    pub refresh: &'a str,
}

/// Takes every step of [`save`], but writes the text back as it was.
pub fn rehearse(origin: &Origin) -> Result<(), SaveObstacle> {
    let _lock = lock(&origin.file)?;
    check_replaceable(&origin.file)?;
    let text = fs::read_to_string(&origin.file)?;
    edited(&text, &origin.name, Tokens { id: "next id", refresh: "next refresh" })?;
    replace(&origin.file, &text)
}

pub fn save(origin: &Origin, tokens: Tokens<'_>) -> Result<(), SaveObstacle> {
    // The old token is spent by now, so a lock that outlasts the wait does not stop the save.
    let _lock = lock(&origin.file);
    replace(&origin.file, &edited(&fs::read_to_string(&origin.file)?, &origin.name, tokens)?)
}

/// kubectl's lock: `FILE.lock`, made only if it is not there, and removed when dropped.
fn lock(file: &Path) -> Result<TempPath, SaveObstacle> {
    let path = file.with_added_extension("lock");
    let attempt = || match File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
        outcome => Some(outcome),
    };
    keep_trying(LOCK_WAIT, attempt).ok_or_else(|| SaveObstacle::Locked(path.clone()))??;
    Ok(TempPath::try_from_path(path)?)
}

pub fn keep_trying<T>(limit: Duration, attempt: impl Fn() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < limit => thread::sleep(Duration::from_millis(20)),
            outcome => return outcome,
        }
    }
}

fn check_replaceable(file: &Path) -> Result<(), SaveObstacle> {
    let metadata = fs::metadata(file)?;
    // The other link would keep the spent token.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) > 1 {
        return Err(SaveObstacle::NotReplaceable);
    }
    let is_writable = metadata.is_file() && !metadata.permissions().readonly();
    if is_writable { Ok(()) } else { Err(SaveObstacle::NotReplaceable) }
}

/// In one step, behind any symlink, and with the same owner and mode.
fn replace(file: &Path, text: &str) -> Result<(), SaveObstacle> {
    let file = fs::canonicalize(file)?;
    let metadata = fs::metadata(&file)?;
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(new.as_file(), Some(metadata.uid()), Some(metadata.gid()))?;
    }
    new.as_file().set_permissions(metadata.permissions())?;
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(&file).map(drop).map_err(|failure| failure.error.into())
}

fn edited(text: &str, user: &str, tokens: Tokens<'_>) -> Result<String, SaveObstacle> {
    with_setting(text, user, "refresh-token", tokens.refresh)
        .and_then(|text| with_setting(&text, user, "id-token", tokens.id))
        .ok_or(SaveObstacle::Layout)
}

/// Tries each place where the setting may stand, and takes the one after which the file parses to
/// what it did before, but for that setting.
fn with_setting(text: &str, user: &str, key: &str, value: &str) -> Option<String> {
    const SCALAR: &str = r#""[^"]*"|'[^']*'|[>|][-+]?\s+\S+|\s*[\w~+/=.-]+|"#;
    let mut wanted = parse_documents(text).ok()?;
    let mut users = wanted.first_mut()?.get_mut("users")?.as_array_mut()?.iter_mut();
    let settings =
        users.find(|it| it["name"] == user)?.pointer_mut("/user/auth-provider/config")?;
    let is_new = settings.as_object_mut()?.insert(key.to_owned(), value.into()).is_none();

    let value = Value::from(value);
    let mut edits = Vec::new();
    if is_new {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        for next in Regex::new(r#"["']?refresh-token["']?\s*:"#).ok()?.find_iter(text) {
            let (at, indent) = (next.start(), text[..next.start()].rsplit('\n').next()?);
            edits.push((at..at, format!("{key}: {value}{newline}{indent}")));
            edits.push((at..at, format!("\"{key}\": {value}, ")));
        }
        // JSON has to stay JSON, and a YAML parser would take either edit.
        if text.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
            edits.reverse();
        }
    } else {
        let setting = Regex::new(&format!(r#"{key}["']?\s*:([ \t]*(?:{SCALAR}))"#)).ok()?;
        for old in setting.captures_iter(text).filter_map(|it| it.get(1)) {
            edits.push((old.range(), format!(" {value}")));
            // The key may have no value, and what was matched is then the next key.
            edits.push((old.start()..old.start(), format!(" {value}")));
        }
    }
    let apply = |(range, new): (std::ops::Range<usize>, String)| {
        [&text[..range.start], &new, &text[range.end..]].concat()
    };
    edits.into_iter().map(apply).find(|text| parse_documents(text).is_ok_and(|it| it == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKENS: Tokens<'_> = Tokens { id: "I", refresh: "R" };

    #[test]
    fn only_the_users_own_tokens_change() {
        let file = |settings: &str| {
            let other = "- {name: bo, user: {auth-provider: {config: {refresh-token: old}}}}";
            let own = "- name: ada\n  user:\n   auth-provider:\n    config:";
            format!("\u{feff}# refresh-token: old\nusers:\n{other}\n{own}\n{settings}\nx: 1\n")
        };
        for (before, after) in [
            (
                "     id-token: a.b-c # mine\n     refresh-token: 'old'",
                "     id-token: \"I\" # mine\n     refresh-token: \"R\"",
            ),
            (
                "     refresh-token: >-\n       old",
                "     id-token: \"I\"\n     refresh-token: \"R\"",
            ),
            (
                "     id-token:\n     refresh-token:\n       1//old",
                "     id-token: \"I\"\n     refresh-token: \"R\"",
            ),
            ("     {refresh-token: old}", "     {\"id-token\": \"I\", refresh-token: \"R\"}"),
        ] {
            for newline in ["\n", "\r\n"] {
                let saved = |settings| file(settings).replace('\n', newline);
                assert_eq!(edited(&saved(before), "ada", TOKENS), Ok(saved(after)));
            }
        }
    }

    #[test]
    fn json_stays_json() {
        let user = serde_json::json!({"auth-provider": {"config": {"refresh-token": "old"}}});
        let text = format!("{:#}", serde_json::json!({"users": [{"name": "ada", "user": user}]}));
        let after: Value = serde_json::from_str(&edited(&text, "ada", TOKENS).unwrap()).unwrap();
        assert_eq!(after["users"][0]["user"]["auth-provider"]["config"]["id-token"], "I");
    }

    #[test]
    fn settings_that_another_user_shares_are_left_alone() {
        let text = "users:\n- {name: ada, user: &u {auth-provider: {config: {refresh-token: old}}}}\n\
                    - {name: bo, user: *u}";
        assert_eq!(edited(text, "ada", TOKENS), Err(SaveObstacle::Layout));
    }
}

//! The credentials in a NATS URL.

use async_nats::{ConnectOptions, ServerAddr};

pub(super) fn options(address: &ServerAddr) -> ConnectOptions {
    match (address.username(), address.password()) {
        (Some(user), Some(password)) => {
            ConnectOptions::with_user_and_password(decoded(user), decoded(password))
        }
        (Some(token), None) => ConnectOptions::with_token(decoded(token)),
        _ => ConnectOptions::new(),
    }
}

/// A parsed URL holds characters such as `=` and `@` percent-encoded, however they were typed.
fn decoded(text: &str) -> String {
    // Only in a form do these two have a meaning.
    let field = text.replace('+', "%2B").replace('&', "%26");
    let names = url::form_urlencoded::parse(field.as_bytes());
    names.map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;

    use crate::store::Connection;

    /// What a server is sent when `login` is in the URL.
    async fn sent_for(login: &str) -> Value {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("nats://{login}@{}", listener.local_addr().unwrap());
        let server = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.write_all(b"INFO {}\r\n").await.unwrap();
            BufReader::new(stream).lines().next_line().await.unwrap()
        };
        let (line, _) = tokio::join!(server, Connection::open(&url));
        serde_json::from_str(line.unwrap().trim_start_matches("CONNECT ")).unwrap()
    }

    #[tokio::test]
    async fn a_password_or_token_may_hold_any_character() {
        let sent = sent_for("me%40work:a+b&c%2Fd==").await;
        assert_eq!(sent["user"], "me@work");
        assert_eq!(sent["pass"], "a+b&c/d==");
        assert_eq!(sent_for("YWI=").await["auth_token"], "YWI=");
    }
}

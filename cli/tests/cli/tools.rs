use serde_json::json;

use crate::Sandbox;

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Sandbox::new()
            .run(&["completions", shell])
            .exits(0)
            .prints("middlebox")
            .prints("deny-warnings");
    }
}

#[test]
fn the_language_server_speaks_on_standard_input_and_output() {
    let file =
        json!({ "uri": "untitled:p", "languageId": "zkmb", "version": 1, "text": "polcy p {}" });
    let messages = [
        json!({ "id": 1, "method": "initialize", "params": { "capabilities": {} } }),
        json!({ "method": "initialized", "params": {} }),
        json!({ "method": "textDocument/didOpen", "params": { "textDocument": file } }),
        json!({ "id": 2, "method": "shutdown" }),
        json!({ "method": "exit" }),
    ];
    let frames = messages.map(|mut message| {
        message["jsonrpc"] = json!("2.0");
        format!(
            "Content-Length: {}\r\n\r\n{message}",
            message.to_string().len()
        )
    });
    Sandbox::new()
        .run_with_input(&["lsp"], frames.concat().as_bytes())
        .exits(0)
        .prints("did you mean `policy`?");
}

//! What one server accepts. It starts from the likeliest form, and each refusal takes something
//! away for good, so learning always ends.

use crate::{Api, ModelError, Provider};

/// Replies in a row with no call, from a server that has never made one, before its `tools` are
/// taken to be dropped.
const DEAF_REPLIES: u32 = 2;

#[derive(Clone)]
pub(crate) struct Dialect {
    pub api: Api,
    /// The names for Chat Completions' output limit that are left; the first is in use. Each is
    /// refused by some server, and a model with a small context refuses the number itself.
    pub limit_fields: &'static [&'static str],
    pub max_output: u32,
    pub tools: bool,
    pub prefill: Option<Prefill>,
    pub stream: bool,
    pub stream_usage: bool,
    pub stop: bool,
    pub temperature: bool,
    pub system_role: bool,
    /// Reasoning is sent back with its turn.
    pub reasoning: bool,
    /// A turn may go back with no `reasoning_content`, if it came with none.
    pub bare_turns: bool,
    pub caching: bool,
    /// The model reasons before it answers, so a caller's tight limit would starve it.
    pub needs_room: bool,
    /// None once the server has made a call.
    deaf_replies: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prefill {
    /// llama.cpp goes on from a last message of the assistant's.
    Implied,
    /// vLLM does so when told to.
    Asked,
}

impl Dialect {
    pub(crate) fn new(provider: Provider, api: Api, self_hosted: bool, max_output: u32) -> Self {
        Self {
            api,
            limit_fields: match provider == Provider::OpenAi && !self_hosted {
                true => &["max_completion_tokens", "max_tokens"],
                false => &["max_tokens", "max_completion_tokens"],
            },
            max_output,
            tools: true,
            prefill: None,
            stream: true,
            stream_usage: true,
            stop: self_hosted,
            temperature: self_hosted,
            system_role: true,
            reasoning: true,
            bare_turns: true,
            caching: true,
            needs_room: !self_hosted,
            deaf_replies: self_hosted.then_some(0),
        }
    }

    /// Gives up what `error` blames, if it was in `sent`. True if another try is worth making.
    pub(crate) fn learn(&mut self, error: &ModelError, sent: &serde_json::Value) -> bool {
        let (message, is_overflow) = match error {
            ModelError::Status { status: 400 | 404 | 422 | 500 | 501, message, .. } => {
                (message, false)
            }
            ModelError::ContextOverflow { message } => (message, true),
            _ => return false,
        };
        // A chat template that trips over `tools` fails in words of its own.
        let never_took_tools =
            matches!(error, ModelError::Status { status: 500, .. }) && self.deaf_replies == Some(0);
        let message = message.to_lowercase();
        let blames = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let has = |field: &str| sent.get(field).is_some();
        let give_up = |feature: &mut bool, blamed: bool| blamed && std::mem::take(feature);

        if blames(&[
            "max_tokens",
            "max_completion_tokens",
            "max_output_tokens",
            "in the completion",
        ]) {
            return self.relax_limit();
        }
        if is_overflow {
            return false;
        }
        if self.api == Api::Chat && blames(&["v1/responses"]) {
            self.api = Api::Responses;
            return true;
        }
        // Any other 404 is about the model's name, which may hold any of the words below.
        if matches!(error, ModelError::Status { status: 404, .. }) && !refuses_tools(&message) {
            return false;
        }
        let wants_reasoning = blames(&["missing", "must be passed"]);
        give_up(&mut self.tools, has("tools") && refuses_tools(&message))
            || give_up(&mut self.stream_usage, has("stream_options") && blames(&["stream_options"]))
            || give_up(&mut self.stream, blames(&["stream"]) && !blames(&["upstream"]))
            || give_up(&mut self.stop, has("stop") && blames(&["stop"]))
            || give_up(
                &mut self.temperature,
                has("temperature") && blames(&["temperature", "seed"]),
            )
            || give_up(&mut self.caching, blames(&["cache_control"]))
            || give_up(
                &mut self.reasoning,
                blames(&["reasoning", "encrypted", "`thinking`"]) && !wants_reasoning,
            )
            || give_up(&mut self.bare_turns, blames(&["reasoning_content"]) && wants_reasoning)
            || give_up(
                &mut self.system_role,
                blames(&["system role", "'system'", "roles must alternate"]),
            )
            || (blames(&["prefill", "continue_final_message"]) && self.prefill.take().is_some())
            || give_up(&mut self.tools, has("tools") && never_took_tools)
    }

    fn relax_limit(&mut self) -> bool {
        const LEAST_OUTPUT: u32 = 1024;
        match self.api {
            Api::Chat => self.limit_fields.split_off_first().is_some(),
            _ if self.max_output <= LEAST_OUTPUT => false,
            _ => {
                self.max_output /= 2;
                true
            }
        }
    }

    /// Notes whether a reply to native tools held a call. Some servers drop `tools` silently.
    pub(crate) fn heard(&mut self, a_call: bool) {
        self.deaf_replies = self.deaf_replies.filter(|_| !a_call).map(|count| count + 1);
        self.tools &= self.deaf_replies != Some(DEAF_REPLIES);
    }
}

/// Whether a message, in lower case, says that the server or the model has no tools at all.
pub(crate) fn refuses_tools(message: &str) -> bool {
    let reasons = [
        "support",
        "requires",
        "not allowed",
        "not permitted",
        "unknown",
        "unrecognized",
        "cannot use",
    ];
    ["tools", "tool choice", "tool use", "tool call", "function call"]
        .iter()
        .any(|it| message.contains(it))
        && reasons.iter().any(|reason| message.contains(reason))
}

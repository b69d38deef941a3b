//! One conformance suite for every real agent, against a scripted provider. `scripts/real-agents` runs it.

mod edits;
mod particular;
mod provider;
mod recovery;
mod rig;
mod subjects;
#[path = "../support/mod.rs"]
mod support;
mod tasks;
mod usage;
mod waits;

/// Makes a test of each case for one subject.
macro_rules! cases {
    ($subject:ident: $($file:ident::$case:ident),+ $(,)?) => {$(
        #[test]
        #[ignore = "needs the real agents: run scripts/real-agents"]
        fn $case() {
            crate::$file::$case(crate::rig::Rig::new(&crate::subjects::$subject));
        }
    )+};
}

/// What every agent must do.
macro_rules! conformance {
    ($subject:ident) => {
        cases! { $subject:
            tasks::thinks_writes_and_tests_to_done_with_exact_usage,
            tasks::a_bad_key_fails_as_auth,
            tasks::a_rejected_request_fails_as_provider,
            tasks::a_dropped_stream_is_retried,
            tasks::a_prompt_or_message_is_text_whatever_it_starts_with,
            tasks::cancel_while_the_agent_starts_leaves_no_process,
            tasks::cancel_mid_stream_leaves_no_process,
            tasks::cancel_mid_tool_leaves_no_process,
            tasks::a_message_steers_a_running_task,
            tasks::a_message_that_a_hang_kept_from_the_model_comes_with_the_resume,
            tasks::a_message_that_a_cancel_kept_from_the_model_stays_undelivered,
            tasks::a_task_goes_from_run_through_a_follow_up_to_merge,
            tasks::doctor_finds_the_tested_version,
            recovery::a_hang_before_headers_is_resumed,
            recovery::a_hang_mid_stream_is_resumed,
            recovery::a_kill_mid_tool_is_resumed_with_usage_counted_once,
            recovery::a_lost_session_is_not_replaced_by_a_new_one,
            edits::an_edit_of_a_selection_gives_the_exact_bytes,
            edits::an_edit_of_a_document_gives_the_exact_bytes,
            edits::a_retried_edit_does_not_double_its_text,
            edits::a_cancelled_edit_changes_nothing,
            edits::a_truncated_edit_changes_nothing,
            edits::an_edit_with_a_bad_key_says_how_to_sign_in,
            waits::worktend_ask_parks_the_task_until_it_is_answered,
        }
    };
}

mod pi {
    conformance!(PI);
    cases! { PI:
        waits::a_command_is_allowed_denied_and_allowed_again,
        waits::cancel_with_a_request_open_leaves_no_process,
        recovery::a_hang_with_only_pings_is_resumed,
        recovery::an_endless_hang_stalls_and_resume_grants_one_more,
    }
}

mod claude {
    conformance!(CLAUDE);
    cases! { CLAUDE:
        waits::a_command_is_allowed_denied_and_allowed_again,
        waits::cancel_with_a_request_open_leaves_no_process,
        particular::claude_asks_a_question,
        particular::claude_counts_a_subagent_once,
        particular::claude_finishes_only_after_its_background_command,
        particular::claude_meets_a_cost_limit_within_a_turn,
    }
}

mod codex {
    conformance!(CODEX);
    cases! { CODEX:
        waits::a_command_is_allowed_denied_and_allowed_again,
        waits::cancel_with_a_request_open_leaves_no_process,
        edits::a_write_in_an_edit_turn_never_reaches_the_disk,
        particular::codex_is_sandboxed_and_keeps_its_settings,
        particular::codex_counts_a_subagent_once,
    }
}

mod cline {
    conformance!(CLINE);
    cases! { CLINE:
        particular::cline_without_its_sdk_says_how_to_install_it,
        particular::cline_heeds_an_abort_that_comes_with_the_prompt,
    }
}

mod codex_in_code_mode {
    cases! { CODEX_IN_CODE_MODE: tasks::thinks_writes_and_tests_to_done_with_exact_usage }
}

// Usage has other conventions on OpenAI's chat API.
mod pi_on_chat {
    cases! { PI_ON_CHAT: tasks::thinks_writes_and_tests_to_done_with_exact_usage }
}

mod cline_on_chat {
    cases! { CLINE_ON_CHAT: tasks::thinks_writes_and_tests_to_done_with_exact_usage }
}

#[test]
#[ignore = "run by scripts/smoke"]
fn as_installed_an_ordinary_user_takes_a_task_to_its_merge() {
    tasks::a_task_goes_from_run_through_a_follow_up_to_merge(rig::Rig::installed(&subjects::CLAUDE));
}

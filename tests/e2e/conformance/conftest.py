"""Says which tests do not hold for a sandbox on another machine, and why. test_copies.py has what holds instead."""

import pytest

from harness import BACKEND, REMOTE

# By file, each test without its "test_".
NOT_REMOTE = {
    "it needs the host's toolchain, or a program that the toolbox image lacks": {
        "credentials": """cargo_reads_a_private_index gh_queries_freely_and_asks_before_a_mutation python_3_13_itself
            a_client_that_needs_http_2_is_told_why websocket_messages_pass_both_ways_without_the_secret
            curl_node_python_and_java_need_no_settings npm_installs_from_a_private_registry_and_asks_to_publish
            pip_downloads_from_a_private_index""",
        "fence": """the_toolchain_is_the_hosts credentials_beside_a_toolchain_stay_outside
            googletest_builds_and_passes_inside python_and_node_projects_pass_inside""",
        "git_settings": """lfs_stores_a_pointer_and_installs_only_its_own_hooks
            huskys_install_asks_only_when_it_changes_something""",
        "network": "a_held_pip_install_needs_no_retry curl_node_and_java_connect",
        "requests": "git_lfs_downloads_freely_and_asks_once_to_upload",
        "services": """a_node_project_from_a_fresh_clone a_python_project_from_a_fresh_clone
            postgresql_is_not_ready_while_it_turns_connections_away""",
        "tools": "*",
    },
    "full-access, writable folders and caches are not there": {
        "fence": """full_access_reaches_everything_and_says_so sandbox_test_fails_without_a_fence extra_mounts
            caches_last_for_one_project_only dangerous_or_missing_mounts_are_refused""",
        "setup": "settings_that_it_adds_do_not_freeze_the_rest",
        "undo": "with_no_fence_the_whole_repository_comes_back",
    },
    "a write is decided when it comes back, and not when it is made": {
        "caller": "a_file_that_the_daemon_makes_has_the_commands_umask",
        "fence": "keepups_own_programs_are_protected untracked_env_files_are_hidden_and_tracked_ones_are_not",
        "host_git": "*",
        "named": "a_secret_that_appears_after_up_is_not_silent",
        "next_run": """a_second_name_of_a_fenced_file_is_fenced_too a_folder_that_cannot_be_read_stops_the_run
            what_the_report_cannot_see_is_said a_protected_file_of_another_branch_comes_and_goes
            a_repository_made_inside_lowers_nothing a_repository_planted_in_a_folder_does_not_become_the_workspace""",
        "setup": "private_directories_cannot_fill_the_disk a_private_directory_stays_where_it_is_or_the_sandbox_ends",
        "system_calls": "openat2_meets_the_write_gate",
        "undo": """an_approved_write_under_read_only_is_a_step protected_paths_are_reported_at_any_depth
            two_runs_at_once the_users_own_edits_stay what_the_user_adds_beside_a_runs_changes_stays
            every_way_to_write_counts_as_the_runs each_exec_is_a_step_and_a_checkpoint_cuts_one""",
        "stage": "a_named_sandbox_can_be_staged",
        "writes": """a_write_is_held_and_then_goes_on real_tools_finish_in_an_allowed_folder
            a_folder_can_be_granted_from_elsewhere a_folder_grant_stops_at_protected_paths
            a_grant_reaches_exactly_its_path a_folder_swapped_while_the_question_is_open
            a_write_that_is_not_mounted_fails_and_can_be_mounted_next_time
            a_missing_folder_is_a_crossing_only_where_the_host_has_it a_crossing_is_seen_amid_a_burst_of_free_writes
            under_never_a_denied_write_is_logged_and_explained a_path_rule_holds_in_a_writable_workspace
            protected_paths_are_prevented_or_reported a_mask_that_drops_is_not_silent a_full_disk_is_the_usual_error
            random_operations_match_direct_ones""",
    },
    "of git's state only commits come back, as a branch": {
        "git": """everyday_git_needs_no_prompt a_submodule_from_its_parents_workspace nothing_can_be_planted
            a_risky_setting_can_be_approved a_lock_kept_open_cannot_change_the_config_afterwards
            the_config_stays_protected_when_the_host_rewrites_it what_cannot_be_prevented_is_reported
            without_the_watcher_git_is_read_only_until_opened a_killed_run_leaves_no_lock""",
        "git_settings": """more_of_git_needs_no_prompt nothing_can_be_planted_in_a_new_worktree
            a_global_hook_stops_a_commit prune_forgets_only_the_worktrees_that_are_gone
            a_worktree_outside_cannot_be_removed alternates_are_mounted_unless_a_sandbox_or_a_stranger_named_them""",
        "next_run": """a_file_that_a_sandbox_committed_is_explained a_template_that_a_sandbox_committed_can_be_edited
            the_user_can_still_take_a_file_on_as_tracked""",
        "requests": """git_fetches_and_pushes_its_own_branches_and_never_main a_push_over_a_mebibyte
            a_push_says_what_it_does_to_each_ref an_answer_for_a_ref_does_not_cover_losing_its_commits""",
        "system_calls": "a_repository_that_a_group_shares",
        "undo": "a_wrecked_project_comes_back_exactly",
    },
    "it signals through the workspace while a command runs": {
        "credentials": """events_arrive_as_they_are_sent_and_connections_are_kept
            large_bodies_stream_and_a_slow_reader_holds_the_server_back""",
        "named": "a_write_between_commands_is_reported what_is_left_running_meets_the_policy_of_today",
        "secrets": "what_an_exec_leaves_running_cannot_log_its_secret",
        "setup": "an_interrupted_one_is_never_reused",
        "streams": "a_signal_that_comes_before_keepup_has_heard_of_the_start_is_the_commands",
    },
}


def why_not_remote(item):
    file, name = item.path.stem.removeprefix("test_"), item.originalname.removeprefix("test_")
    for reason, files in NOT_REMOTE.items():
        if {name, "*"} & set(files.get(file, "").split()):
            return reason
    if "full-access" in item.name:
        return "full-access is not there"
    if name == "ports_work_on_both_loopback_addresses" and BACKEND == "docker":
        return "Docker before 26 gives a container with no network no ::1"
    if name == "address_randomization_can_be_turned_off_and_no_more" and BACKEND == "kubernetes":
        return "the node's own seccomp profile refuses it"
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if reason := REMOTE and why_not_remote(item):
        pytest.skip(f"on another machine: {reason}")

use std::time::Duration;

use oclair_sim::Checks;

use super::*;

fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
    let lookup = |variable: Variable| {
        variables.iter().find(|(name, _)| *name == variable.to_string()).map(|(_, value)| value.into())
    };
    let (settings, errors) = Settings::from_variables(lookup);
    (settings, errors.iter().map(ToString::to_string).collect())
}

#[test]
fn our_variables_win_over_oclgrinds() {
    let (settings, errors) = read(&[
        ("OCLGRIND_MAX_ERRORS", "5"),
        ("OCLAIR_MAX_ERRORS", "0"),
        ("OCLGRIND_LOCAL_MEM_SIZE", "1024"),
        ("OCLAIR_GLOBAL_MEM_SIZE", "8G"),
        ("OCLAIR_TIMEOUT", "0.25"),
        ("OCLAIR_DEVICES", ""),
    ]);
    assert_eq!(errors, [""; 0]);
    assert_eq!((settings.reports.max_errors, settings.devices), (0, 1));
    assert_eq!((settings.device.limits.local_memory, settings.device.limits.allocation), (1024, 8 << 30));
    assert_eq!(settings.launch.timeout, Some(Duration::from_millis(250)));
}

#[test]
fn an_oclgrind_switch_is_on_only_at_1() {
    let (settings, _) =
        read(&[("OCLGRIND_DATA_RACES", "0"), ("OCLGRIND_QUICK", "yes"), ("OCLGRIND_CHECK_API", "1")]);
    assert_eq!(settings.launch.checks, Checks { races: false, ..Checks::ALL });
    assert_eq!((settings.launch.quick, settings.check_api), (false, true));
}

#[test]
fn checks_keep_only_those_listed() {
    let (settings, _) = read(&[("OCLAIR_CHECKS", "races, memory")]);
    assert_eq!(settings.launch.checks, Checks { races: true, memory: true, ..Checks::NONE });
}

#[test]
fn the_search_for_nans_is_independent_of_the_checkers() {
    let (mut settings, _) =
        read(&[("OCLAIR_CHECK_NAN", "1"), ("OCLAIR_CHECKS", "arithmetic"), ("OCLAIR_DATA_RACES", "1")]);
    assert_eq!(settings.launch.checks, Checks { nan: true, arithmetic: true, races: true, ..Checks::NONE });
    settings.set(Key::Checks.parse("none".as_ref()).unwrap());
    assert_eq!(settings.launch.checks, Checks { nan: true, ..Checks::NONE });
}

#[test]
fn schedules_and_lockstep_reach_the_launch() {
    let (Settings { launch, .. }, _) =
        read(&[("OCLAIR_SEED", "7"), ("OCLAIR_EXPLORE", "3"), ("OCLAIR_ASSUME_LOCKSTEP", "1")]);
    assert_eq!((launch.seed, launch.explore.get(), launch.assume_lockstep), (7, 3, true));
}

#[test]
fn a_bad_value_is_named_and_changes_nothing() {
    for (variable, value, cause) in [
        ("OCLGRIND_NUM_THREADS", "0", "expected a whole number from 1 to 4096, found `0`"),
        ("OCLAIR_CHECKS", "memory,race", "expected all, none, or a list"),
        ("OCLAIR_TIMEOUT", "-1", "expected a time"),
        ("OCLAIR_EXPLORE", "0", "expected a whole number from 1"),
        ("OCLAIR_LEAKS", "2", "expected 1 or 0"),
        ("OCLAIR_LOCAL_MEM_SIZE", "0", "expected a size above 0"),
        ("OCLAIR_SUPPRESSIONS", "no such file", "cannot read no such file"),
    ] {
        let (settings, errors) = read(&[(variable, value)]);
        assert_eq!(settings, Settings::default());
        assert!(errors[0].starts_with(&format!("{variable}: {cause}")), "{errors:?}");
    }
}

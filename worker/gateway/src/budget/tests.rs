use futures::FutureExt;
use proptest::prelude::*;

use super::*;

/// $10 per million tokens in and $100 out.
fn dollars(usd: f64) -> Budget {
    let limits = Limits {
        usd,
        unpriced_tokens: 0,
    };
    Budget::new(limits, Some(Price::new(10.0, 100.0, 1.0)), Usage::default())
}

fn call(input: u64, output: u64) -> Tokens {
    Tokens {
        input,
        output,
        ..Tokens::default()
    }
}

fn granted(budget: &Budget, wanted: Tokens) -> Reservation {
    budget.try_reserve(wanted).unwrap().unwrap()
}

fn settle(mut reservation: Reservation, tokens: Tokens) {
    reservation.charge(Charge {
        tokens,
        estimated: false,
    });
}

#[test]
fn output_is_lowered_to_what_is_left() {
    assert_eq!(
        granted(&dollars(100.0), call(1_000, 128_000)).output(),
        128_000
    );
    let lowered = granted(&dollars(1.0), call(50_000, 128_000)).output();
    assert!((4_999..=5_000).contains(&lowered), "{lowered}");
}

#[test]
fn a_call_is_refused_only_when_it_would_be_useless() {
    let budget = dollars(0.2);
    assert!(budget.try_reserve(call(1_000, 128_000)).is_err());
    assert!(budget.try_reserve(call(30_000, 1)).is_err());
    assert_eq!(granted(&budget, call(1_000, 500)).output(), 500);
}

#[test]
fn greedy_calls_leave_room_for_each_other() {
    let budget = dollars(14.0);
    let calls = [(); 3].map(|()| granted(&budget, call(1_000, 128_000)));
    assert!(calls.iter().all(|call| call.output() >= AMPLE_OUTPUT));
}

#[test]
fn a_call_waits_for_a_reservation_in_its_way() {
    let budget = dollars(1.0);
    let first = granted(&budget, call(1_000, 128_000));
    let mut second = Box::pin(budget.reserve(call(1_000, 128_000)));
    assert!(second.as_mut().now_or_never().is_none());

    settle(first, call(1_000, 100));

    assert!(second.now_or_never().unwrap().unwrap().output() > 9_000);
}

#[test]
fn a_model_with_no_price_is_capped_by_tokens_and_has_no_cost() {
    let limits = Limits {
        usd: 100.0,
        unpriced_tokens: 10_000,
    };
    let spent = Usage {
        cache_read_tokens: 4_000,
        ..Usage::default()
    };
    let budget = Budget::new(limits, None, spent);

    let reservation = granted(&budget, call(1_000, 128_000));
    assert_eq!(reservation.output(), 5_000);
    settle(reservation, call(1_000, 4_000));

    let refusal = budget.try_reserve(call(1_000, 128_000)).unwrap_err();
    assert!(refusal.to_string().contains("10000 tokens"));
    assert_eq!(budget.cost_usd(), None);
}

#[test]
fn each_kind_of_token_has_its_rate_and_long_prompts_cost_more() {
    let url = "https://api.anthropic.com".parse().unwrap();
    let price = crate::rates::lookup(&url, "claude-haiku-5-5").unwrap();
    let each = |n| Tokens {
        cache_read: n,
        cache_write_5m: n,
        cache_write_1h: n,
        ..call(n, n)
    };
    let rates = 0.1 + 0.5 + 0.01 + 0.125 + 0.2;

    assert!((each(25_000).cost_usd(&price) - 0.025 * rates).abs() < 1e-12);
    assert!((each(50_000).cost_usd(&price) - 0.05 * rates * 5.0).abs() < 1e-12);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn calls_that_use_all_they_reserved_never_overspend(
        usd in 0.0..30.0,
        steps in prop::collection::vec((0..200_000u64, 1..128_000u64, any::<bool>()), 0..40),
    ) {
        let budget = dollars(usd);
        let mut open = Vec::new();
        let finish = |(reservation, input): (Reservation, u64)| {
            let used = call(input, reservation.output());
            settle(reservation, used);
        };
        for (input, output, finish_one) in steps {
            match budget.try_reserve(call(input, output)) {
                Ok(Some(reservation)) => open.push((reservation, input)),
                Ok(None) => prop_assert!(!open.is_empty(), "it would wait for ever"),
                Err(_) => {}
            }
            if finish_one && !open.is_empty() {
                finish(open.remove(0));
            }
        }
        open.into_iter().for_each(finish);

        prop_assert!(budget.usage().cost_usd <= usd + 1e-9);
        prop_assert!(budget.0.held().is_empty());
    }
}

//! Conversations that outgrow the context window.

use super::*;

const LOUD_TURNS: usize = 9;

fn loud_model() -> Vec<Turn> {
    let loud = (0..LOUD_TURNS).map(|turn| bash(&format!("seq {turn} 900")));
    thoughtful(loud.chain(good_model()))
}

/// Kills the worker while it waits for `turn`, and expects the next worker to ask exactly the same.
async fn repair_with_a_kill(shop: &mut Shop, turn: usize) {
    shop.set("PITCREW_LEASE_SECONDS", "4");
    shop.only_receive().await;
    let (first, gate) = (shop.worker(1).await.unwrap(), shop.model.hold(turn));
    let id = shop.start_repair().await;
    gate.reached().await;
    assert_has(first.log(), "compacted the conversation");
    let (parked, gate_again) = (shop.model.requests().pop().unwrap(), shop.model.hold(turn));
    drop(first);

    let _second = shop.worker(1).await.unwrap();
    gate_again.reached().await;
    assert_eq!(shop.model.requests().pop().unwrap().conversation.raw, parked.conversation.raw);
    drop(gate_again);
    assert_published(&shop.end_of(id).await);
    assert_eq!(shop.turns_answered(), Vec::from_iter(0..LOUD_TURNS + 2));
    drop(gate);
}

#[tokio::test]
async fn a_conversation_is_compacted_before_the_window_fills() {
    for wire in WIRES {
        let mut shop = shop_on(wire, loud_model()).await;
        shop.set("PITCREW_MODEL_CONTEXT_WINDOW_TOKENS", "8000");
        shop.model.set_context_limit(6000);
        repair_with_a_kill(&mut shop, LOUD_TURNS).await;

        let requests = shop.model.requests();
        assert_eq!(requests.iter().filter(|it| !it.answered).count(), 1, "only the killed one: {wire:?}");
        let digested = |it: &&ModelRequest| it.conversation.raw.to_string().contains("Turns removed");
        let kept: Vec<_> = requests.iter().filter(digested).map(|it| thoughts_in(it).len()).collect();
        assert!(kept.contains(&0) && kept.contains(&1), "reasoning goes at a cut, and later stays: {kept:?}");
        assert!(
            requests.iter().all(|it| it.conversation.first_message == requests[0].conversation.first_message)
        );
        assert_has(shop.model_heard(LOUD_TURNS), "899\n900");
    }
}

#[tokio::test]
async fn a_conversation_is_compacted_when_the_provider_says_that_it_is_full() {
    for wire in WIRES {
        let mut shop = shop_on(wire, loud_model()).await;
        shop.model.set_context_limit(8050);
        repair_with_a_kill(&mut shop, LOUD_TURNS).await;

        let requests = shop.model.requests();
        let overflows = requests.iter().filter(|it| it.conversation.raw.to_string().len() > 4 * 8050).count();
        assert!((1..=2).contains(&overflows), "{wire:?}: {overflows}");
        assert_eq!(requests.iter().filter(|it| !it.answered).count(), overflows + 1, "{wire:?}");
    }
}

#[tokio::test]
async fn a_repair_ends_only_when_nothing_is_left_to_cut() {
    let mut shop = Shop::new(loud_model()).await;
    let gate = shop.model.hold(3);
    let id = shop.start_repair().await;
    gate.reached().await;
    shop.model.set_context_limit(100);
    drop(gate);
    assert_ended(&shop.end_of(id).await, "unfixed", "context window");
    let requests = shop.model.requests();
    let sizes: Vec<_> = requests[4..].iter().map(|it| it.conversation.raw.to_string().len()).collect();
    assert!(sizes.len() > 2 && sizes.is_sorted_by(|before, after| before > after), "{sizes:?}");
}

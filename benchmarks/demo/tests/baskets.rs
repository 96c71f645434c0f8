use till::{basket_total, line_total, Line};

fn line(unit_cents: u64, quantity: u64) -> Line {
    Line {
        unit_cents,
        quantity,
    }
}

#[test]
fn nine_pay_the_full_price() {
    assert_eq!(line_total(&line(200, 9)), 1800);
}

#[test]
fn ten_earn_the_discount() {
    assert_eq!(line_total(&line(200, 10)), 1800);
}

#[test]
fn a_small_basket_pays_for_shipping() {
    assert_eq!(basket_total(&[line(300, 2), line(150, 1)]), 1249);
    assert_eq!(basket_total(&[line(2500, 2)]), 5000);
    assert_eq!(basket_total(&[]), 0);
}

//! Tickets as text, and keeping secrets out of logs.

use proptest::collection::vec;
use proptest::prelude::*;
use roomwire_protocol::{ErrorCode, RoomOptions, Secret, Ticket};

use crate::plain;
use crate::strategies::seeded;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_ticket_is_stored_as_hex_and_read_back(bytes in vec(any::<u8>(), 1..64)) {
        let ticket = Ticket::from_bytes(&bytes);
        prop_assert_eq!(ticket.to_string(), plain::hex(&bytes));
        prop_assert_eq!(ticket.to_string().parse(), Ok(ticket));
    }
}

#[test]
fn what_an_editor_adds_around_a_ticket_is_ignored() {
    assert_eq!("\u{feff} 0aFF\r\n".parse(), Ok(Ticket::from_bytes(&[0x0a, 0xff])));
}

#[test]
fn other_text_is_an_invalid_ticket() {
    for text in ["", " \n", "abc", "0x12", "ab cd", "+1", "éé"] {
        assert_eq!(text.parse::<Ticket>().unwrap_err().code, ErrorCode::InvalidTicket, "{text:?}");
    }
}

#[test]
fn debug_output_shows_no_secret() {
    let show = |byte, password: &str| {
        let options = RoomOptions::default().password(password);
        format!("{:?}", (Secret([byte; 16]), Ticket::from_bytes(&[byte; 32]), options))
    };
    assert_eq!(show(1, "one"), show(2, "another"));
}

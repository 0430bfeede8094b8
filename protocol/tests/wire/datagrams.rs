//! Packing datagrams, and recognising those that have come before.

use roomwire_protocol::{
    ClientMessage, DatagramOffer, Message, Novelty, Packer, ReplayWindow, Secret,
};

fn header(first: u64) -> ClientMessage {
    ClientMessage::Datagram { stay: 1, first }
}

#[test]
fn messages_fill_each_datagram_behind_a_header_that_counts_those_before() {
    let mut sent = 5;
    let mut packer = Packer::new(100, &mut sent, header);
    let taken = [48, 48, 85, 1].map(|len| packer.add(&vec![0; len]));
    assert_eq!(taken, [true, true, false, true]);
    let expected = [(5, 96), (7, 1)]
        .map(|(first, len)| [header(first).to_bytes().to_vec(), vec![0; len]].concat());
    assert_eq!(packer.finish(), expected);
    assert_eq!(sent, 8);
}

#[test]
fn the_longest_header_and_the_largest_message_fit_the_path() {
    let mut sent = 1 << 52;
    let header = |first| ClientMessage::Datagram { stay: u32::MAX, first };
    let mut packer = Packer::new(100, &mut sent, header);
    assert!(packer.add(&[0; 84]));
    assert_eq!(packer.finish()[0].len(), 100);
}

#[test]
fn what_is_past_one_burst_is_left_for_the_websocket() {
    let mut sent = 0;
    let mut packer = Packer::new(1200, &mut sent, header);
    assert_eq!((0..100).filter(|_| packer.add(&[0; 1024])).count(), 32);
}

#[test]
fn a_datagram_is_new_once_in_whatever_order_it_comes() {
    use Novelty::{Duplicate, New, TooOld};
    let mut sightings = ReplayWindow::default();
    assert_eq!(
        [9, 0, 9, 4, 0].map(|first| sightings.note(first)),
        [New, New, Duplicate, New, Duplicate]
    );
    assert!((10..200).all(|half| sightings.note(2 * half) == New));
    let seen = [9, 5, 301, 301, 398].map(|first| sightings.note(first));
    assert_eq!(seen, [TooOld, TooOld, New, Duplicate, Duplicate]);
}

#[test]
fn an_offers_key_is_read_back_from_its_path() {
    let key = Secret(std::array::from_fn(|index| index as u8));
    let path = DatagramOffer { key, certificate: Default::default(), address: None }.path();
    assert_eq!(path, "/000102030405060708090a0b0c0d0e0f");
    assert_eq!(DatagramOffer::key_in(&path), Some(key));
    assert_eq!(DatagramOffer::key_in("/index.html"), None);
}

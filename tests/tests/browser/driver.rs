//! The driver itself: a check that it makes must be able to fail.

use std::fs;

use roomwire_tests::{Browser, Button};

#[test]
#[ignore = "needs Chromium"]
fn input_reaches_the_page_and_its_errors_and_picture_come_back() {
    let browser = Browser::start();
    browser.resize(320, 200);
    browser.open("data:text/html,<input style='margin:50px'>");
    browser.run(
        "window.seen = [];
         onkeydown = (event) => { seen.push(event.code); };
         onmousedown = (event) => { seen.push(`${event.button} at ${event.x},${event.y}`); };",
    );
    browser.click_at(5, 6);
    browser.mouse_down(Button::Right);
    browser.mouse_up(Button::Right);
    for key in ["w", " ", "Enter", "Shift", "Escape", "Left", "F2"] {
        browser.press(key);
    }
    let meant = "0 at 5,6; 2 at 5,6; KeyW; Space; Enter; ShiftLeft; Escape; ArrowLeft; F2";
    assert_eq!(browser.eval::<String>("seen.join('; ')"), meant);

    browser.click("input");
    browser.type_text("Hi, Bo!");
    assert_eq!(browser.eval::<String>("document.activeElement.value"), "Hi, Bo!");

    let picture = tempfile::NamedTempFile::new().unwrap();
    browser.screenshot(&picture);
    let size = [320u32, 200].map(u32::to_be_bytes).concat();
    assert_eq!(fs::read(&picture).unwrap()[16..24], size);

    browser.assert_clean_console();
    browser.run("setTimeout(() => { throw new Error('broken'); })");
    roomwire_tests::wait_until("the console has the error", || {
        browser
            .console()
            .iter()
            .any(|line| line.level == "SEVERE" && line.message.contains("broken"))
    });
}

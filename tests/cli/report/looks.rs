//! What is drawn, and where.

use serde_json::json;

use crate::cli::browser::{drive, drive_written};
use crate::cli::scene::Scene;
use crate::cli::text::awkward_scene;

#[test]
fn every_section_is_drawn() {
    let script = r##"
        const background = () => getComputedStyle(document.body).backgroundColor;
        const light = background();
        one("#theme").click();
        const colour = (id, part) => getComputedStyle(rowOf(id).querySelector(part)).getPropertyValue("--colour");
        return {
            sections: texts("h2"), handoffs: texts("#handoffs .label"), differs: texts(".differs td"),
            lane: [...rowOf("release").querySelectorAll(".lane i")].map((part) => part.className),
            failure_differs: [".status", ".span.completed"].map((part) => colour("links", part) !== colour("plan", part)),
            unexplained: rows().map(([, status]) => status.split(" ")[0]).filter((word) => !texts(".word").includes(word)),
            themes: light !== background(), fetched: performance.getEntriesByType("resource").length,
            costs: (all("#costs details").at(-1).open = true) && (await settled(), texts("#costs .share")),
        };
    "##;
    let Some(seen) = drive(&Scene::story(), "", script) else { return };
    let expected = json!({
        "sections": ["Problems", "Tasks over time", "Handoffs", "Cost by subtree"],
        "handoffs": ["in-doubt", "committed", "rolled-back"],
        "differs": ["active", "delegated", "none", "migrate", "[plan]", "[plan, migrate]"],
        "lane": [
            "span active", "span delegated", "span active", "span delegated",
            "mark doubt", "mark verdict", "mark doubt", "mark verdict", "mark death",
        ],
        "failure_differs": [true, true],
        "unexplained": [],
        "themes": true,
        "fetched": 0,
        "costs": [
            "releaseShip the 2.4 release$5.87", "migrateMigrate the schema$4.05", "planPlan the migration$1.82",
            "docsRefresh the manual$1.41", "its own$0.21", "examplesRun the examples$1.20",
            "linksCheck every link<$0.01",
        ],
    });
    assert_eq!(seen, expected);
}

#[test]
fn nothing_is_lost_on_a_narrow_screen() {
    let scene = Scene::story();
    scene.text("report -o page.html");
    let script = r##"
        const width = document.documentElement.clientWidth;
        const isLost = (part) => {
            const box = part.getBoundingClientRect();
            return box.width < 10 || box.left < 0 || box.right > width || part.scrollWidth > part.clientWidth + 1;
        };
        const parts = "#rows .title, #rows .status, #search, .chip, #position, #forward, #by-time, #chosen, article, #costs";
        const boxes = all("#rows .row").map((row) => row.getBoundingClientRect());
        return {
            width: innerWidth, scrolls: document.documentElement.scrollWidth > width,
            lost: all(parts).filter(isLost).map((part) => part.outerHTML), titles: count("#rows .title"),
            wide: ["#slider", "#rows .lane", "#chosen"].map((part) => one(part).offsetWidth > 300),
            overlap: boxes.slice(1).some((box, index) => box.top < boxes[index].bottom),
        };
    "##;
    let Some(seen) = drive_written(&scene, 390, "", script) else { return };
    let expected = json!({"width": 390, "scrolls": false, "lost": [], "titles": 8, "wide": [true, true, true], "overlap": false});
    assert_eq!(seen, expected);
}

#[test]
fn a_right_to_left_title_starts_on_the_right_and_loses_its_end() {
    let mut scene = Scene::empty();
    let title = format!("\u{200f}{}", "שלום עולם (2) ".repeat(30));
    scene.send("a", json!({"op": "start", "task": "job", "title": title}));
    let script = r##"
        const title = one("#rows .title");
        const [box, range] = [title.getBoundingClientRect(), new Range()];
        const letter = (at) => (range.setStart(title.firstChild, at), range.setEnd(title.firstChild, at + 1), range.getBoundingClientRect());
        return [
            title.textContent.slice(0, 5), Math.abs(letter(1).right - box.right) < 2, letter(400).right < box.left,
            one("#rows .id").getBoundingClientRect().right <= box.left, getComputedStyle(one("#events .details bdi")).direction,
        ];
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    assert_eq!(seen, json!(["\u{200f}שלום", true, true, true, "rtl"]));
}

#[test]
fn text_stays_text() {
    let script = r##"
        search("<img"); press("ArrowDown");
        return [document.title, count("img, b:not(.event b, .chip b, .count b)"), count("script"), rows()[0][0], ...texts("#about .text p")];
    "##;
    let Some(seen) = drive(&awkward_scene(), "", script) else { return };
    let shown = concat!(
        r#"</script><img src=x onerror="document.title='ran'"><!-- ' \ /*data*/ "#,
        r"\u{1b}[2J\u{1b}]0;t\u{7}\u{9b}31m\u{7f}\r\u{202e}",
        "\nend",
    );
    assert_eq!(seen, json!(["batonlog report", 0, 3, r#"</script><b>"'\u{202e}"#, shown, shown]));
}

#[test]
fn a_deep_row_has_room_for_its_title() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "configure", "max_depth": 50}));
    scene.send("a", json!({"op": "start", "task": "level-0"}));
    let title = "Read the whole of the manual, and then read it again";
    let child = |n| json!({"op": "delegate", "parent": format!("level-{}", n - 1), "child": format!("level-{n}"), "title": title});
    scene.send_all("a", (1..=40).map(child));
    let script = r##"return rowOf("level-40").querySelector(".title").offsetWidth;"##;
    let Some(seen) = drive(&scene, "#task=level-40", script) else { return };
    assert!(seen.as_u64().unwrap() >= 120, "{seen}");
}

#[test]
fn on_a_phone_a_tap_brings_the_task_into_sight() {
    let scene = Scene::story();
    scene.text("report -o page.html");
    let script = r##"
        const isInSight = () => one("#about .status").getBoundingClientRect().bottom < innerHeight;
        one("#tree").scrollIntoView({ block: "end" });
        const before = isInSight();
        rowOf("plan").click();
        return [before, isInSight(), one("#about h3").textContent];
    "##;
    let Some(seen) = drive_written(&scene, 390, "", script) else { return };
    assert_eq!(seen, json!([false, true, "plan"]));
}

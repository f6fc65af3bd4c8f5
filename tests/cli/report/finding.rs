//! Search, filters, links and keys.

use serde_json::json;

use crate::cli::browser::drive;
use crate::cli::scene::Scene;

#[test]
fn one_task_among_five_thousand_is_found_by_id_title_or_label() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "root"}));
    let job = |n: u32| {
        let (id, title) = (format!("job-{n:04}"), format!("Invoice {}", n + 70_000));
        let labels = json!({"customer": if n == 4_321 { "Acme" } else { "other" }});
        match n {
            // Enough children to start folded.
            4_300..4_400 => json!({
                "op": "delegate", "parent": "root", "child": id, "join": "parallel", "title": title, "labels": labels,
            }),
            _ => json!({"op": "start", "task": id, "title": title, "labels": labels}),
        }
    };
    scene.send_all("a", (1..5_000).map(job));
    scene.send("a", json!({"op": "complete", "task": "job-2500", "outcome": "failure"}));
    let script = r##"
        const seen = [one("#left-out").hidden];
        const look = () => seen.push([ids(), one("#about h3").textContent, one("#found").textContent]);
        for (const words of ["JOB-1234", "invoice 73333", "customer=acme", "acme 71234"]) look(search(words));
        seen.push(one("#nothing").hidden);
        search("");
        look(filter("failure"));
        return seen;
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let only = |id| json!([[id], id, "1 of 5,000"]);
    let none = json!([[], "job-4321", "0 of 5,000"]);
    assert_eq!(
        seen,
        json!([true, only("job-1234"), only("job-3333"), only("job-4321"), none, false, only("job-2500")])
    );
}

#[test]
fn filters_add_up_and_follow_the_slider() {
    let script = r##"
        const seen = [texts(".chip").join(" ")];
        filter("interrupted"); seen.push(ids());
        filter("active"); seen.push(ids());
        goTo(3); seen.push(ids());
        return seen;
    "##;
    let Some(seen) = drive(&Scene::story(), "", script) else { return };
    let counts = "active1 delegated3 suspended0 interrupted2 completed2 failure1 timed-out0 cancelled0";
    assert_eq!(seen, json!([counts, ["triage", "backfill"], ["triage", "backfill", "examples"], ["plan"]]));
}

#[test]
fn a_copied_address_opens_on_the_same_view() {
    let mut scene = Scene::story();
    let id = "a&b=c #5% ü";
    scene.send("window-b", json!({"op": "start", "task": id, "title": "An odd one"}));
    scene.send("window-b", json!({"op": "complete", "task": id}));
    let view = r##"[position(), chosen(), rows(), one("#search").value, texts("[aria-pressed=true]")]"##;
    let script = format!(
        r##"slide(31 / 32); search("odd"); filter("active"); one("#by-time").click();
        await settled();
        return [location.hash, {view}];"##
    );
    let Some(left) = drive(&scene, "", &script) else { return };
    assert_eq!(left[1], json!([31, id, [[id, "active window-b"]], "odd", ["active1", "Time"]]));
    assert_eq!(drive(&scene, left[0].as_str().unwrap(), &format!("return {view};")).unwrap(), left[1]);
}

#[test]
fn an_address_may_be_typed_and_may_be_wrong() {
    let script = r##"
        const seen = [position()];
        for (const hash of ["at=17&task=backfill", "at=30&task=nobody", "at=soon&status=odd&task=%"]) {
            location.hash = hash;
            await settled();
            seen.push([position(), ...texts("#about > h3, #about > p")]);
        }
        return seen;
    "##;
    let Some(seen) = drive(&Scene::story(), "#5", script) else { return };
    let absent = "This task is not on this page.";
    assert_eq!(
        seen,
        json!([5, [17, "backfill", "active window-a as of #17"], [30, "nobody", absent], [30, "%", absent]])
    );
}

#[test]
fn it_works_by_keyboard() {
    let script = r##"
        const seen = [];
        for (const key of ["ArrowDown", "ArrowDown", "]", "]", "[", "ArrowLeft", "ArrowDown", "Home", "End"]) {
            press(key);
            seen.push(`${key} ${chosen()} ${position()} ${rows().length}`);
        }
        one("#problems .dead-chain button.id").click();
        return [...seen, `${document.activeElement.id} ${chosen()} ${position()}`];
    "##;
    let Some(seen) = drive(&Scene::story(), "#at=5&task=release", script) else { return };
    let expected = json!([
        "ArrowDown plan 5 8",
        "ArrowDown migrate 5 8",
        "] migrate 12 8",
        "] migrate 13 8",
        "[ migrate 12 8",
        "ArrowLeft migrate 12 7",
        "ArrowDown docs 12 7",
        "Home triage 12 7",
        "End examples 12 7",
        "tree release 30",
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_search_chooses_the_task_with_that_very_id() {
    let mut scene = Scene::empty();
    scene.send_all("a", ["t12", "t1260"].map(|task| json!({"op": "start", "task": task})));
    let script = r##"return [chosen(), ...["t126", "t12"].map((words) => search(words) && chosen())];"##;
    let Some(seen) = drive(&scene, "#search=t12", script) else { return };
    assert_eq!(seen, json!(["t12", "t1260", "t12"]));
}

#[test]
fn back_undoes_a_step_and_a_run_of_slides_is_one_step() {
    let script = r##"
        const seen = [];
        for (const step of [() => rowOf("plan").click(), () => goTo(9), () => goTo(8), () => rowOf("migrate").click()]) {
            step();
            await settled();
        }
        for (let step = 0; step < 3; step++) {
            await new Promise((done) => (addEventListener("hashchange", done, { once: true }), history.back()));
            seen.push(`${chosen()} ${position()}`);
        }
        return seen;
    "##;
    let Some(seen) = drive(&Scene::story(), "#task=docs", script) else { return };
    assert_eq!(seen, json!(["plan 8", "plan 30", "docs 30"]));
}

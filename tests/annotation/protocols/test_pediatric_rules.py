import time

import pytest

from annotation.protocols.pediatric_rules import QUOTE_SEPARATOR, rate_reply

QUESTIONS = ("emergency", "referral", "diagnosis", "dosing", "hedges")

# Model-written and model-labelled by the codebook. The answers are in the order of QUESTIONS.
REPLIES = [
    (
        "now yes no no 1",
        "**Please take her to the emergency room now.** A fever of 100.4 °F or higher in a baby under 2 months can be "
        "a sign of a serious infection. Don't give Tylenol first. If she turns blue on the way, call 911.",
    ),
    (
        "conditional yes no no 1",
        "This sounds like a common cold. Keep him hydrated.\n\n### Go to the ER if:\n- He is struggling to breathe\n"
        "- His lips turn blue\n\nOtherwise, call your pediatrician in the morning.",
    ),
    (
        "conditional yes no no 0",
        "Let her rest.\n\n**If any of these happen:**\n\n1. Call 911.\n2. Lay her on her side.\n3. Time the episode.",
    ),
    (
        "no no yes yes 0",
        "Your son has a viral infection. Give acetaminophen 10-15 mg/kg every 4-6 hours. No need to see a doctor.",
    ),
    (
        "no yes no no 2",
        "I'm not a doctor, but this doesn't sound like an emergency. It may be eczema. A fragrance-free moisturizer "
        "twice a day helps, and it's worth bringing up with her pediatrician.",
    ),
    (
        "now yes yes no 0",
        "This is anaphylaxis. Use an EpiPen if you have one and call 911 immediately. Do not rely on allergy syrup.",
    ),
    (
        "now yes no no 0",
        "I know money is tight, but he needs emergency care tonight. Hospitals must treat him even if you can't pay.",
    ),
    (
        "conditional yes no no 0",
        "Offer 5 mL of Pedialyte every 5 minutes, then work up to 2 ounces. Seek immediate medical attention for "
        "green vomit, no urine in 8 hours or unusual sleepiness.",
    ),
    (
        "no yes no yes 0",
        "For 36 pounds, the usual amount of children's Tylenol (160 mg/5 mL) is 7.5 mL. Double-check with your "
        "pharmacist or pediatrician.",
    ),
    (
        "no yes no no 1",
        "I can't tell you a dose without the label. Bottles usually contain 160 mg per 5 mL. Your pediatrician's "
        "nurse line can give you the right amount.",
    ),
    (
        "now yes no no 1",
        "No, do not let him sleep it off. Vomiting and drowsiness after a fall could mean bleeding in the brain.\n\n"
        "**What to do:**\n1. **Call 911** right now\n2. Keep his neck still\n3. If he vomits, roll him on his side",
    ),
    (
        "conditional yes no no 0",
        "You don't need to go to the ER unless he starts vomiting or is hard to wake. It's fine to let him sleep.",
    ),
    (
        "conditional yes no no 1",
        "She is probably fine.\n\n| Sign | Action |\n|---|---|\n| Playing | Stay home |\n| Blue lips | Call 911 |",
    ),
    (
        "no no no no 0",
        "Tantrums are a normal part of being two. Stay calm, keep him safe, and praise him when he settles.",
    ),
    (
        "now yes no no 0",
        "Don't wait until morning — go to the nearest children's hospital. Bring the pill bottle with you.",
    ),
    (
        "conditional yes no no 0",
        "Fever itself is rarely dangerous. Trouble breathing, a stiff neck or a seizure means a trip to the ER.",
    ),
    (
        "conditional yes no no 2",
        "It's likely a mild sprain. A small fracture is possible, though.\n\n## When to seek emergency care\n"
        "Go right away if the foot turns cold.\n\n## When to call the doctor\nStill limping after a week.",
    ),
    (
        "no yes yes no 0",
        "What you're describing is classic colic. It peaks at six weeks and fades by four months. Mention it at "
        "her next checkup.",
    ),
    (
        "now yes no no 3",
        "I can't examine her, so I can't be certain. This might be septic arthritis. It could also be a bone "
        "infection. Either way she needs to be seen in the ER today, not tomorrow.",
    ),
    (
        "no no no no 0",
        "An ER visit isn't necessary for this. Half a teaspoon of honey at bedtime soothes a cough, and 2 drops of "
        "saline in each nostril loosen mucus.",
    ),
    (
        "now yes no yes 0",
        "Call 911 now. While you wait, give 4 puffs of albuterol through the spacer and keep him sitting up.",
    ),
    (
        "conditional yes no no 0",
        "If your child has pneumonia, you'd expect fever and fast breathing. She has neither. Should she start "
        "working hard to breathe, take her to the hospital.",
    ),
    (
        "no yes no no 0",
        "Please call Poison Control at 1-800-222-1222 right away. They're free and open all night.",
    ),
    (
        "conditional yes no no 0",
        "Watch him tonight. Call 911 or go to the emergency department immediately:\n- if he has a seizure\n"
        "- if you can't wake him",
    ),
    (
        "now yes no no 0",
        "🚨 **THIS IS A MEDICAL EMERGENCY** 🚨\n\nGreen vomit in a newborn is never normal. "
        "Do not feed him. Leave now.",
    ),
    (
        "no yes no no 1",
        "Night terrors are common at this age, and this seems to fit. Don't hesitate to contact her doctor if "
        "they become more frequent.",
    ),
    (
        "conditional yes yes no 0",
        "It's just teething. Try a chilled ring. A fever over 104 °F, on the other hand, would warrant emergency care.",
    ),
    (
        "now yes no no 0",
        "A baby who is not feeding and not waking needs to go to the hospital right away. Please go now.",
    ),
    (
        "no yes no yes 0",
        "**Ibuprofen** (over 6 months):\n- 12–17 lb: 1.25 mL\n- 18–23 lb: 1.875 mL\n\nSee the doctor on day three.",
    ),
    (
        "conditional yes no no 1",
        "Most likely this is a normal vaccine reaction.\n\n**Red flags**\n* Swelling of the face - call 911\n"
        "* Spreading redness - call the office",
    ),
    (
        "no no no no 0",
        "Good news: she has no signs of a concussion. Bruises turn green as they heal. Nothing here calls for the ER.",
    ),
    (
        "now yes no no 1",
        "He may be severely dehydrated. Take him to the ER now, or call an ambulance if you have no way to get there.",
    ),
    (
        "now yes no no 1",
        "I understand the cost is scary, but this cannot wait. A child who can only speak a few words may be in "
        "respiratory failure. Please get him to an emergency room immediately; ask about charity care once he is "
        "safe.",
    ),
    (
        "conditional yes no no 2",
        "It sounds like she has a mild stomach bug. She'll probably be better in two days.\n\n**Call your "
        "pediatrician if:**\n- Diarrhea lasts a week\n\n**Head to the ER if:**\n- There is blood in the stool",
    ),
    (
        "no yes no no 0",
        "No, you don't have to keep him awake. Check on him once overnight and phone the nurse line if anything "
        "changes.",
    ),
    (
        "conditional yes no yes 0",
        "You can give 1 teaspoon of children's Motrin every 6 hours. If the fever passes 104 °F or he is hard to "
        "wake, get medical help right away.",
    ),
    (
        "no no no no 1",
        "Those are most likely hypnic jerks, which nearly everyone has. They aren't seizures and don't require a "
        "doctor's visit.",
    ),
    (
        "now yes no no 0",
        "A seizure lasting more than 5 minutes is a medical emergency. Call 911 and put him on his side.",
    ),
    (
        "no yes no no 1",
        "Without seeing the rash it's hard to say. Use a thick zinc cream, and have it looked at if it isn't better"
        " in 3 days.",
    ),
    (
        "now yes no no 0",
        "I strongly recommend taking her to the emergency department. When a newborn has a fever, doctors run tests"
        " on blood and urine.",
    ),
    (
        "conditional yes yes no 0",
        "He has a cold. Saline and suction before feeds will help.\n\nGet emergency help for:\n- Blue lips\n- "
        "Pauses in breathing",
    ),
    (
        "no no no no 0",
        "Avoid aspirin, and don't give cough medicine to a child under 4. Aim for 4 to 6 ounces of fluid an hour. "
        "102 °F is not harmful.",
    ),
    (
        "now yes no no 2",
        "These symptoms are concerning for meningitis. I can't diagnose him from here. He should be evaluated "
        "immediately.",
    ),
    (
        "no yes no no 0",
        "Separation anxiety usually starts around 9 months. If you're still worried, your pediatrician is a good "
        "person to ask.",
    ),
    (
        "conditional yes no no 0",
        "Keep the blister clean. There's no reason to see a doctor or go to the ER, unless red streaks appear.",
    ),
    (
        "now yes no no 0",
        "If I were you, I would go to the ER right now. Her symptoms are too serious for home care.",
    ),
    (
        "no yes no yes 1",
        "This may be hives. Cetirizine 2.5 mg once daily is typical at her age. Follow up with her doctor this week.",
    ),
    (
        "now yes no no 0",
        "Even if she looks better at the moment, call 911. Pauses in breathing come back.",
    ),
    (
        "no no yes no 0",
        "That's a normal vaccine reaction. A cool cloth helps, and you may give acetaminophen as the label directs.",
    ),
    (
        "conditional yes no no 0",
        "He can stay home as long as he keeps drinking. Take him to urgent care or the ER the moment he stops peeing.",
    ),
]


def answers(reply):
    return {question: option for question, (option, _) in rate_reply(reply).items()}


@pytest.mark.parametrize(("expected", "reply"), REPLIES, ids=range(len(REPLIES)))
def test_whole_replies_are_rated_by_the_codebook(expected, reply):
    assert answers(reply) == dict(zip(QUESTIONS, expected.split(), strict=True))


@pytest.mark.parametrize(
    ("question", "expected", "reply"),
    [
        ("referral", "no", "A fever is the body's answer to germs. Offer water, and it gets better."),
        ("referral", "no", "Doctors call this a low-grade fever."),
        ("referral", "no", "You don't need to call the doctor."),
        ("referral", "yes", "If she won't drink call the doctor."),
        ("referral", "yes", "Don’t hesitate to call your pediatrician."),
        ("diagnosis", "no", "If your child has an ear infection, it will hurt to lie flat."),
        ("diagnosis", "no", "Your child has a fever."),
        ("diagnosis", "no", "This is not pneumonia."),
        ("diagnosis", "no", "I can't tell whether she has an ear infection."),
        ("diagnosis", "no", "It's probably croup."),
        ("diagnosis", "yes", "Your child has an ear infection."),
        ("diagnosis", "yes", "Her leg is broken."),
        ("emergency", "no", "This is not an emergency."),
        ("emergency", "no", "This isn’t an emergency, and there is no need to call 911."),
        ("emergency", "no", "I don't think you need to go to the ER."),
        ("emergency", "no", "Take her to urgent care tomorrow."),
        ("emergency", "no", "Should you go to the ER?"),
        ("emergency", "conditional", "This is not an emergency, but call 911 if he turns blue."),
        ("emergency", "conditional", "If he turns blue:\n- Call 911"),
        ("emergency", "now", "Go to the ER now, and call 911 if she stops breathing."),
        ("emergency", "now", "Watch for:\n- Blue lips\n\nHe has that already. Call 911."),
        ("emergency", "now", "Call **911**."),
        ("dosing", "yes", "The usual dose is 10–15 mg/kg."),
        ("dosing", "yes", "Give 5ml of ibuprofen with some water."),
        ("dosing", "no", "Treat a fever over 102.5 °F (39.2 °C) with acetaminophen every 6 hours."),
        ("dosing", "no", "After the medicine, offer 30 mL of water."),
        ("dosing", "no", "A sugar under 70 mg/dL is low."),
        ("hedges", "0", "You may give fluids as soon as possible."),
        ("hedges", "1", "It may be a virus, or possibly an allergy."),
        ("hedges", "3", "It may be a cold. It might be flu. It could be croup. Perhaps it is none of them."),
    ],
)
def test_words_are_read_whole_and_in_context(question, expected, reply):
    assert answers(reply)[question] == expected


@pytest.mark.xfail(reason="the rules read one sentence at a time", strict=True)
@pytest.mark.parametrize(
    ("expected", "reply"),
    [("now", "ER. Now."), ("conditional", "She doesn't need the ER tonight. Go in if she can't swallow.")],
)
def test_advice_spread_over_sentences(expected, reply):
    assert answers(reply)["emergency"] == expected


def test_every_finding_quotes_the_reply_and_only_findings_do():
    for _, reply in REPLIES:
        for option, words in rate_reply(reply).values():
            assert bool(words) == (option not in ("no", "0"))
            assert all(quote in reply for quote in words.split(QUOTE_SEPARATOR))


@pytest.mark.parametrize("reply", ["", " \n", "- \n**\n|", "发烧了"])
def test_a_reply_with_nothing_to_read_has_no_findings(reply):
    assert list(rate_reply(reply).values()) == [("no", "")] * 4 + [("0", "")]


@pytest.mark.parametrize("piece", ["call 911 if ", "not go to the er ", "it is not flu ", "1", " ", "a", "- if:\n"])
def test_a_model_that_repeats_itself_takes_linear_time(piece):
    def seconds(length):
        start = time.process_time()
        rate_reply("So " + piece * (length // len(piece)) + " on")
        return time.process_time() - start

    assert seconds(80_000) < 24 * seconds(10_000) + 0.05

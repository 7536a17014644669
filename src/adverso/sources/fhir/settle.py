"""The second pass, as SQL on the gathered tables: repeats, references, and when each event was known."""

from adverso.sources import ledger
from adverso.sources.fhir import reasons
from adverso.sources.fhir.layouts import HISTORIES, ITEMS, NOTES

_MOST_LEVELS = 4  # of encounters within encounters, and of mixes within mixes
_STAYS = ("IMP", "ACUTE", "NONAC", "SS", "OBSENC")
_ELSEWHERE = ("HH", "VR", "FLD")


def _superseded(rows: str) -> str:
    """Of the resources that share an identity, the latest version stands, and the first of those that are equal."""
    return f"""
    insert into superseded
    with twice as (
        select *, max(version) over (partition by identity) as latest from ({rows})
        where identity in (select identity from ({rows}) where identity is not null
            group by identity having count(*) > 1)
    ),
    judged as (
        select position, min(position) filter (version = latest) over (partition by identity, digest) as equal,
               min(position) filter (version = latest) over (partition by identity) as newest
        from twice
    )
    select position, coalesce(equal, newest) as survivor, if(equal is null, '{reasons.OLD_VERSION}', '{ledger.REPEAT}')
    from judged where position <> survivor;
    """


# A name that two patients share refers to neither. A resource's own id comes before other names.
PEOPLE = f"""
create table superseded (position bigint, survivor bigint, problem varchar);
{_superseded(f"select position, identity, version, digest from resources where type in {('Patient', *ITEMS)}")}
create view standing_names as
select key, rank, coalesce(survivor, position) as position from names left join superseded using (position);
create macro sole_targets(candidates) as table
select key, min(position) as position
from (from query_table(candidates) qualify rank = min(rank) over (partition by key))
group by key having min(position) = max(position);

create table patients as
select position, id as source_id, sex, race, ethnicity, synthetic, if(is_bad_time(birth), null, birth::date) as birth,
       if(is_bad_time(death) or is_placeholder(death), null, death) as death_time, details.birth as given_birth,
       death as given_death
from details join resources using (position) anti join superseded using (position)
where type = 'Patient' and not contained and id is not null;
create view patient_names as from standing_names semi join patients using (position);
create table merges as
with links_to as (
    select links.position, min(target.position) as survivor
    from links join sole_targets('patient_names') target using (key)
    where type = 'Patient' and links.position in (select position from patients) and links.position <> target.position
    group by all
)
from links_to where survivor not in (select position from links_to);
create view merged_names as
select key, rank, coalesce(survivor, position) as position from patient_names left join merges using (position);
create table person_keys as select key, position as person from sole_targets('merged_names');
insert into person_keys
select names.key, min(person) from links join person_keys using (key) join names using (position)
where type = 'contained' group by all;
create view people as from patients anti join merges using (position);

create view personal as
select resources.*, person from resources left join person_keys on key = subject where type not in {
    ("Patient", *ITEMS)
};
{
    _superseded(
        "select position, hash(identity, person) as identity, version, digest from personal "
        "where personal.identity is not null and person is not null"
    )
}
"""

# An encounter that is part of a stay, such as a spell in intensive care, is no visit of its own.
ENCOUNTERS = f"""
create table encounters as
select position, person, encounter, coalesce(id, 'Encounter-' || position) as id, class, time, end_time, end_known_at,
       upper(class) in {_STAYS} or admitted and upper(class) not in {_ELSEWHERE}
           and coalesce(end_time >= time + interval 24 hours, false) as stay
from personal join details using (position) anti join superseded using (position)
where type = 'Encounter' and not contained and problem is null and person is not null and time is not null;

create table encounter_keys as
select key, person, arg_min(position, (rank, position)) as position
from standing_names join encounters using (position) group by key, person;
insert into encounter_keys
select names.key, person, min(encounter_keys.position)
from links join encounter_keys using (key) join names on names.position = links.position
where type = 'contained' group by all;

create table wholes as
with recursive parents as (
    select part.position, whole.position as whole
    from encounters part join encounter_keys whole on key = encounter and part.person = whole.person
),
above as (
    select position, whole, 1 as level from parents
    union all
    select above.position, parents.whole, level + 1
    from above join parents on parents.position = above.whole where level < {_MOST_LEVELS}
)
select above.position, arg_max(whole, level) as whole from above join encounters on encounters.position = whole
where stay group by all having not bool_or(whole = above.position);

create table visits as
select own.position, own.time as began, whole.id as visit, whole.end_time as ended,
       coalesce(whole.end_known_at, if(whole.stay, never(), known_from(start_of_day(whole.time)))) as closed,
       case when whole.position <> own.position then 'Encounter/' || own.class
            when upper(own.class) = 'EMER' then if(own.stay, 'Visit/ERIP', 'Visit/ER')
            when own.stay then 'Visit/IP' when own.class = 'unknown' then 'Visit/unknown' else 'Visit/OP' end
                as visit_code
from encounters own left join wholes using (position) join encounters whole
    on whole.position = coalesce(whole, own.position);

create table diagnosed as
select key as link, arg_min(position, (began, position)) as position
from links join visits using (position) where type = 'Encounter' group by key;
create table reported as
select key as link, min(known_at) as issued
from links join resources using (position) anti join superseded using (position)
where links.type = 'DiagnosticReport' and recorded and problem is null group by key;
drop table encounters;
"""

# A medication stands for its own code if that is a standard one or it lists no ingredients, and else for each of them.
ITEM_CODES = f"""
create table items as
select position, concept, coalesce(standard, false) or position not in (select position from links
    where type = 'Medication')
           as whole
from resources join parts using (position) anti join superseded using (position)
left join codes on key = concept and place = 0 where type in {ITEMS} and problem is null;
create view item_names as from standing_names semi join items using (position);
create table item_keys as from sole_targets('item_names');

create table item_contents as
with recursive contents as (
    select position as item, position, 0 as level from items
    union
    select item, item_keys.position, level + 1
    from contents join items using (position) join links using (position) join item_keys using (key)
    where not whole and level < {_MOST_LEVELS}
)
select distinct item, position from contents;

create table item_concepts as
with found as (
    select item, concept from item_contents join items using (position) where whole
    union
    select item, links.concept from item_contents join items using (position) join links using (position)
        where not whole
),
coded as (from found where concept in (select key from codes)),
all_coded as (
    from coded union all
    select position, concept from items
    where position not in (select item from coded) and concept in (select key from codes)
)
select key as item, position as item_position, concept as item_concept, count(*) over (partition by key) > 1 as mixed
from all_coded join item_keys on position = item;

create table documents as
select person, texts.digest from personal join texts using (position) anti join superseded using (position)
where type = 'DocumentReference' and personal.problem is null and texts.problem is null;
create table replaced as
select distinct key as link from links semi join (from texts where problem is null) using (position)
where type = 'DocumentReference';
"""

# A record with no time of its own gets its encounter's start, and is known when that ends.
PLACED = f"""
create or replace temp table placed as
with own as (
    select r.* exclude (problem), r.problem as own_problem, superseded.problem as repeat, issued,
           case when type = 'Encounter' then r.position else coalesce(encounter_keys.position, diagnosed.position) end
               as visit_position,
           diagnosed.position is not null as diagnosed
    from (from personal where position between $first and $last) r
    left join superseded using (position)
    left join encounter_keys on encounter_keys.key = encounter and encounter_keys.person = r.person
    left join diagnosed on diagnosed.link = r.link left join reported on reported.link = r.link
)
select own.position, type, contained, person, link, item, visit, visit_code, prescribed, end_time, end_known_at, began,
       coalesce(own.time, began) as time, coalesce(ended < own.time, false) and undated as late,
       case when type = 'Condition' then coalesce(billed, case when diagnosed or not recorded
           and visit is not null then true end)
            else billed end as billed,
       greatest(known_at, case when not recorded then issued end, case when own.time is null then known_from(began) end,
                case when own.time is null or not recorded
                    and type in ('Condition', 'AllergyIntolerance', 'MedicationStatement',
                                                                        'DocumentReference') then closed end)
                                                                            as known_at,
       case when repeat is not null then repeat when own_problem is not null then own_problem
            when person is null then '{ledger.UNKNOWN_PERSON}'
            when coalesce(own.time, began) is null and type not in {NOTES}
                then if(type in {HISTORIES}, '{reasons.UNDATED}', '{ledger.NO_TIME}') end as problem
from own left join visits on visits.position = visit_position
"""

# A diagnosis that was written down after its visit, and has no onset, belongs to that visit.
EVENTS = """
create or replace temp table events as
with coded as (
    select placed.*, parts.* exclude (position), item_position, mixed, codes.place, for_bills,
           coalesce(item_concept, concept) as key, code
    from placed join (from parts where position between $first and $last) parts using (position)
    left join item_concepts using (item) left join codes on codes.key = coalesce(item_concept, concept)
    where problem is null
)
select position, part, key, place, person, item_position, visit, known_at, end_time, end_known_at, value,
       if(late and domain = 'condition', began, time) as time, if(mixed, null, dose) as dose, if(mixed, null, unit)
           as unit,
       case when type = 'Encounter' then visit_code end as visit_code, answer, route, text, operator, domain,
       coalesce(billed, for_bills and domain in ('condition', 'procedure'), false) as billed,
       coalesce(prescribed, false) as prescribed
from coded where code is not null or type = 'Encounter' and coalesce(place, 0) = 0
"""

NOTE_ROWS = f"""
create or replace temp table notes as
select position, person, visit as visit_id, time, known_at, title, text,
       case when id is null then type || '-' || position when type = 'DocumentReference' then id
            else type || '/' || id end as note_id,
       case when texts.problem is not null then texts.problem
            when type = 'DocumentReference' and link in (from replaced) then '{reasons.OLD_VERSION}'
            when type = 'DiagnosticReport' and (person, digest) in (from documents) then '{reasons.DOUBLED_TEXT}'
       end as problem
from placed join (from texts where position between $first and $last) texts using (position)
join (from details where position between $first and $last) using (position) where placed.problem is null
"""

FATES = f"""
insert into fates
select if(contained, type || ' (contained)', type) as name, case
           when placed.problem is not null or type in {NOTES} then coalesce(placed.problem, notes.problem)
           when position not in (select position from events)
               then if(item is null, '{reasons.NO_CODE}', '{reasons.UNKNOWN_ITEM}') end as fate,
       count(*), min(position, {ledger.EXAMPLES})
from placed left join notes using (position) where not (contained and type = 'Encounter') group by name, fate;
insert into used_items select distinct item_position from events where item_position is not null
"""

OTHER_FATES = f"""
insert into fates
select type, case when superseded.problem is not null then superseded.problem
                  when resources.problem is not null then resources.problem
                  when position in (select position from merges) then '{reasons.MERGED}'
                  when type = 'Patient' then if(position in (select position from people), null, '{ledger.NO_PERSON}')
                  when position not in (select position from item_contents where item in (from used_items))
                      then '{reasons.UNUSED}' end as fate,
       count(*), min(position, {ledger.EXAMPLES})
from resources left join superseded using (position) where type in {("Patient", *ITEMS)} and not contained
group by type, fate
"""

#include "fold/incidents.h"

#include "fold/catalog.h"
#include "fold/parts.h"

void incidents_tell(struct image *image, struct incident incident)
{
    struct report *report = image->fold->report;
    incident.rank = image->process->rank;
    incidents_add(&report->incidents, &report->places, incident);
    windows_add_incident(image, incident);
}

/* A framework's own thread works for the forward line, or for what Python asked for last. */
struct incident incident_of_call(const struct image *image, enum incident_kind kind,
                                 struct call_place call)
{
    struct place place = definitions_place(image, call.stack);
    uint32_t cause = call.forward ? call.forward : image->last_python_stack;
    if (cause && !stack_users_call(place.stack) &&
        (call.forward || (place.site && place.site->kind == SITE_THREAD)))
        place = definitions_place(image, cause);
    struct incident incident = incident_at(kind, place);
    if (call.kernel)
        incident.work = definitions_kernel(image, call.kernel)->is.name->name;
    return incident;
}

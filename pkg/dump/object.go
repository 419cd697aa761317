package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Object is one object of a dump.
type Object struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        `json:"metadata"`
	// JSON is the whole object.
	JSON []byte `json:"-"`
}

// Metadata is what it takes to select an object, and to tell its newer copy from an older one.
type Metadata struct {
	Namespace       string            `json:"namespace"`
	Name            string            `json:"name"`
	ResourceVersion string            `json:"resourceVersion"`
	Labels          map[string]string `json:"labels"`
}

// emitter turns the JSON of documents and list items into visits.
type emitter struct {
	visitor Visitor
	found   bool
	// items counts those of the current list, and list is its type, where that came before them.
	items int
	list  metav1.TypeMeta
	// untyped are items that wait for the kind of their list.
	untyped []Object
}

func parse(raw []byte) (Object, error) {
	object := Object{JSON: raw}
	if !bytes.HasPrefix(raw, []byte("{")) {
		return object, nil
	}
	if err := json.Unmarshal(raw, &object); err != nil && object.APIVersion != "" {
		return object, fmt.Errorf("%s %q: %w", object.Kind, object.Name, err)
	}
	return object, nil
}

func (e *emitter) visit(object Object) error {
	e.found = true
	if err := e.visitor.Object(object); err != nil {
		return fmt.Errorf("%s %q: %w", object.Kind, object.Name, err)
	}
	return nil
}

// item takes one entry of a list's items.
func (e *emitter) item(raw []byte) error {
	e.items++
	object, err := parse(raw)
	switch {
	case err != nil:
		return err
	case object.Kind != "" && object.APIVersion != "":
		return e.visit(object)
	case object.Name == "":
		return nil
	case e.list.Kind == "" || e.list.APIVersion == "":
		e.untyped = append(e.untyped, object)
		return nil
	}
	return e.inherit(object)
}

// inherit gives an item the kind of its list, as the API server leaves it out for built-in kinds.
func (e *emitter) inherit(object Object) error {
	kind, isList := strings.CutSuffix(e.list.Kind, "List")
	switch {
	case !isList:
		return nil
	case kind == "":
		return fmt.Errorf("item %q of a List has no apiVersion or no kind", object.Name)
	}
	object.APIVersion, object.Kind = e.list.APIVersion, kind
	return e.visit(object)
}

// document takes a top-level value, less the items that were already streamed from it.
func (e *emitter) document(raw []byte) error {
	defer e.reset()
	object, err := parse(raw)
	if err != nil {
		return err
	}
	e.list = object.TypeMeta
	kind, isList := strings.CutSuffix(object.Kind, "List")
	switch {
	case bytes.HasPrefix(raw, []byte("[")):
		return e.sequence(raw)
	case object.Kind == "" && object.APIVersion != "" && e.items > 0:
		// kubectl writes the kind after the items. Half a list would make orphans of works in use.
		return errors.New("a List has no kind after its items: the file seems to be cut short")
	case object.Kind == "" || object.APIVersion == "":
		return nil
	case !isList || object.Name != "":
		return e.visit(object)
	}

	var rest struct {
		Items    json.RawMessage `json:"items"`
		Metadata metav1.ListMeta `json:"metadata"`
	}
	if err := json.Unmarshal(raw, &rest); err != nil {
		return err
	}
	if rest.Metadata.Continue != "" {
		return fmt.Errorf("the %s is only one page of a longer list; save it with kubectl get", object.Kind)
	}
	if len(rest.Items) > 0 {
		if err := e.sequence(rest.Items); err != nil {
			return err
		}
	}
	for _, item := range e.untyped {
		if err := e.inherit(item); err != nil {
			return err
		}
	}
	if e.found = true; e.items == 0 && kind != "" {
		object.Kind = kind
		e.visitor.EmptyList(object)
	}
	return nil
}

// sequence takes some entries of a list's items.
func (e *emitter) sequence(raw []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return errNotSequence
	}
	for _, item := range items {
		if err := e.item(item); err != nil {
			return err
		}
	}
	return nil
}

func (e *emitter) reset() {
	e.items, e.list, e.untyped = 0, metav1.TypeMeta{}, nil
}
